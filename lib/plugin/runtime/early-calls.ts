/**
 * Runs a call before the loop asks for it, and hands its result over once. Policy before the tool is asked on
 * the early call; everything after the tool (redaction, spill, reminders) happens when the loop makes its own.
 */
import { randomUUID } from 'node:crypto';
import { type Call, callKey } from '../../rules/calls.ts';
import type { Change } from '../host/definitions.ts';
import { textBlocks } from '../host/messages.ts';
import type { Agent, Exec, ToolResult, Verdict } from '../host/types.ts';
import { executeTool } from '../host/versions.ts';
import { createLifecycle, type Lifecycle } from './early-call-state.ts';
import type { Feature } from './feature.ts';
import type { Shared } from './shared.ts';
import type { Run, Step } from './steps.ts';
import { aroundBody, prepareBody } from './tool-bodies.ts';

const EARLY_ID_PREFIX = 'slipstream-early-';
const GUESS_ID_PREFIX = `${EARLY_ID_PREFIX}guess-`;
const NOT_YET = 'slipstream tried this call early; its outcome is reported with the call itself';

export interface EarlyCall {
  readonly key: string;
  /** The id of the model's call that will claim it. A guess has none until the model makes that call. */
  claimant?: string;
  /** Undefined if policy was not asked. Never rejects. */
  readonly verdict: Promise<Verdict | undefined>;
  /** What the tool's body produced, or undefined if the call is void. Never rejects. */
  readonly result: Promise<ToolResult | undefined>;
  isSettled(): boolean;
  /** Aborts the call and withholds its result, unless the loop is already waiting for it. */
  drop(): void;
}

export interface RunAhead {
  /**
   * Starts a guess for the agent's open response, unless it is too late or there is no room.
   * `settled` is called when the response ends, with whether the model made that call.
   */
  guess(agent: Agent): ((call: Call, settled: (hit: boolean, early: EarlyCall) => void) => void) | undefined;
}

export interface StartOptions {
  /** Left out for a guess. */
  claimant?: string;
  /** The turn's signal. */
  signal?: AbortSignal;
  /** Start only if this call was allowed. */
  after?: EarlyCall;
}

export type StartEarly = (agent: Agent, step: Step, call: Call, options: StartOptions) => EarlyCall | undefined;

export const isEarlyCall = (exec: { callId?: string }) => !!exec.callId?.startsWith(EARLY_ID_PREFIX);
export const isGuess = (exec: { callId: string }) => exec.callId.startsWith(GUESS_ID_PREFIX);

const earlyRuns = new WeakMap<Exec, Run>();

/** The timing of a call's body. That of an early call joins `step.runs` only when the loop claims it. */
export function runOf(step: Step, exec: Exec): Run | undefined {
  return earlyRuns.get(exec) ?? step.runs.findLast(({ callId, name }) => callId === exec.callId && name === exec.name);
}

export function installEarlyCalls(feature: Feature, { catalog, stepOf }: Shared): StartEarly {
  /** By their own call id, the early calls that are inside dsh's pipeline. */
  const inPipeline = new Map<string | undefined, Lifecycle>();
  /** The early calls of a step that nobody has taken or dropped yet. */
  const onOffer = new WeakMap<Step, Map<EarlyCall, Lifecycle>>();
  const claims = new WeakMap<Exec, EarlyCall>();
  const earlyExecOf = new WeakMap<Exec, Exec>();

  // An MCP tool files its images under the execution that fetched them. When the loop's call ends, its
  // content hook must therefore be given the early execution, or the model would lose the images.
  const contentHooks = (['finalizeContent', 'projectContent'] as const).map(
    (key): Change<typeof key> => ({
      key,
      replace: (original, definition) => (exec, result) =>
        isEarlyCall(exec) ? undefined : original?.call(definition, earlyExecOf.get(exec) ?? exec, result),
    }),
  );

  const dispatch = async (life: Lifecycle, agent: Agent, call: Call, { signal, after }: StartOptions) => {
    const mayStart = !after || (await after.verdict)?.kind === 'allow';
    if (!mayStart || life.isSettled()) return;
    inPipeline.set(life.callId, life);
    const fused = signal ? AbortSignal.any([signal, life.signal]) : life.signal;
    life.finish(await executeTool(feature.ctx, { ...call, callId: life.callId, agent, signal: fused }));
  };

  const start: StartEarly = (agent, step, call, options) => {
    const definition = catalog.definition(agent, call.name);
    if (!definition || !prepareBody(step, definition)) return undefined;
    if (!contentHooks.every((hook) => !definition[hook.key] || step.change(definition, hook))) return undefined;
    feature.stayOutermost();
    const { claimant } = options;
    const life = createLifecycle(
      (claimant === undefined ? GUESS_ID_PREFIX : EARLY_ID_PREFIX) + randomUUID(),
      definition,
    );
    const offers = onOffer.get(step) ?? new Map<EarlyCall, Lifecycle>();
    const { verdict, result, isSettled } = life;
    const drop = () => void (offers.delete(early) && life.abandon());
    const early: EarlyCall = { key: callKey(call), claimant, verdict, result, isSettled, drop };
    onOffer.set(step, offers.set(early, life));
    step.atEnd(drop);
    step.withinLimit(() => {
      const leave = () => {
        inPipeline.delete(life.callId);
        life.abandon();
      };
      dispatch(life, agent, call, options).then(leave, leave);
      // A dropped call gives up its place at once, even if its tool ignores the abort.
      return result;
    });
    return early;
  };

  const offersTo = (exec: Exec) => {
    const step = stepOf(exec.agent);
    return step && onOffer.get(step);
  };

  feature.around('tools/pre-execute', 'outer', async (exec, next) => {
    const own = inPipeline.get(exec.callId);
    if (own) {
      const verdict = await next();
      own.judge(verdict);
      // Only the loop's call may prompt.
      return verdict.kind === 'ask' ? { kind: 'deny', reason: NOT_YET } : verdict;
    }
    for (const [early, life] of offersTo(exec) ?? []) {
      if (early.claimant !== exec.callId || early.key !== callKey(exec)) continue;
      early.claimant = undefined;
      claims.set(exec, early);
      // A guess was judged before the model had asked for anything, so policy is asked again.
      return (isGuess(life) ? undefined : await early.verdict) ?? next();
    }
    return next();
  });

  // A listener or a tool may also open a prompt of its own. The loop's call then starts from the beginning.
  feature.around('approval/request', 'outer', (request, next) => {
    if (!isEarlyCall(request)) return next();
    inPipeline.get(request.callId)?.abandon();
    return 'cancelled';
  });

  const timeBody = (life: Lifecycle, exec: Exec) => {
    const run: Run = { callId: exec.callId, name: exec.name, start: performance.now() };
    earlyRuns.set(exec, run);
    aroundBody(exec, (body) => {
      life.reachBody(exec, run);
      return body().finally(() => {
        run.end = performance.now();
      });
    });
  };

  /** The result of the early call that `exec` has claimed, if there is one that can stand for it. */
  const take = async (exec: Exec, early: EarlyCall): Promise<ToolResult | undefined> => {
    const life = offersTo(exec)?.get(early);
    // After an MCP re-sync the new definition knows nothing of the early call's images.
    if (!life || !exec.agent || catalog.definition(exec.agent, exec.name) !== life.definition) return void early.drop();
    // From here the call belongs to the loop, which waits for it even if the plugin is unloaded.
    offersTo(exec)?.delete(early);
    await life.result;
    const state = life.state();
    if (state.kind !== 'finished' || (isGuess(life) && state.result.isError)) return undefined;
    earlyExecOf.set(exec, state.exec);
    stepOf(exec.agent)?.runs.push(Object.assign(state.run, { callId: exec.callId }));
    if (state.result.concludesTurn) exec.concludeTurn?.();
    return state.result;
  };

  feature.around('tools/execute', 'outer', async (exec, next) => {
    const own = inPipeline.get(exec.callId);
    if (own) timeBody(own, exec);
    const claimed = claims.get(exec);
    return (claimed && (await take(exec, claimed))) ?? next();
  });

  feature.around('tools/post-execute', 'outer', (exec, result, next) => {
    const own = inPipeline.get(exec.callId);
    if (!own) return next();
    own.finish(result);
    // Blocking keeps the result, which no policy has reviewed yet, from `tools/result` observers.
    return { kind: 'block', feedback: textBlocks(NOT_YET) };
  });

  return start;
}
