/**
 * Runs a call before the loop asks for it, and hands its result over once. Policy before the tool is asked on
 * the early call; everything after the tool (redaction, spill, reminders) happens when the loop makes its own.
 */
import { randomUUID } from 'node:crypto';
import { type Call, callKey } from '../../rules/calls.ts';
import { messageOf } from '../../rules/values.ts';
import type { Change } from '../host/definitions.ts';
import { textBlocks } from '../host/messages.ts';
import type { Agent, Definition, Exec, Review, ToolResult, Verdict } from '../host/types.ts';
import { executeTool } from '../host/versions.ts';
import type { Feature } from './feature.ts';
import type { Shared } from './shared.ts';
import { type Step, UNORDERED } from './steps.ts';

const EARLY_ID_PREFIX = 'slipstream-early-';
const NOT_YET = 'slipstream tried this call early; its outcome is reported with the call itself';

export interface EarlyCall {
  key: string;
  name: string;
  isGuess: boolean;
  /** The id of the model's call that will claim it. A guess has none until the model makes that call. */
  claimant?: string;
  isSettled: boolean;
  /** Undefined if policy was not asked, or its answer cannot stand for the loop's call. Never rejects. */
  verdict: Promise<Verdict | undefined>;
  /** Undefined if the tool did not run, or the call was dropped. Never rejects. */
  result: Promise<ToolResult | undefined>;
  /** Aborts the call if it is still running, and makes sure that nobody gets its result. */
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
  claimant?: string;
  /** The turn's signal. */
  signal?: AbortSignal;
  /** Start only if this call was allowed. */
  after?: EarlyCall;
  /** Have post-execute review this call, when the loop gets to it, in place of the loop's own. */
  isReviewedItself?: boolean;
}

export type StartEarly = (agent: Agent, step: Step, call: Call, options: StartOptions) => EarlyCall | undefined;

interface Held extends EarlyCall {
  definition: Definition;
  decide(verdict: Verdict | undefined): void;
  abandon(): void;
  isClaimed?: boolean;
  exec?: Exec;
  span?: { start: number; end?: number };
  settle(outcome: ToolResult): void;
  /** Set if it is reviewed itself. It stays open until this resolves. */
  hold?: ReturnType<typeof deferred<void>>;
  review?(): Promise<Review>;
}

export function isEarlyCall(exec: { callId?: string }): boolean {
  return !!exec.callId?.startsWith(EARLY_ID_PREFIX);
}

export function installEarlyCalls(feature: Feature, { catalog, stepOf }: Shared): StartEarly {
  const running = new Map<string | undefined, Held>();
  const waiting = new WeakMap<Step, Set<Held>>();
  const claims = new WeakMap<Exec, Held>();
  const bodyOwners = new WeakMap<Exec, Exec>();

  // MCP tools keep images by the execution that fetched them. This shows them that one when the loop's call ends.
  const contentHooks = (['finalizeContent', 'projectContent'] as const).map(
    (key): Change<typeof key> => ({
      key,
      replace: (original, definition) => (exec, result) =>
        isEarlyCall(exec) ? undefined : original?.call(definition, bodyOwners.get(exec) ?? exec, result),
    }),
  );

  const start: StartEarly = (agent, step, call, { claimant, signal, after, isReviewedItself }) => {
    const definition = catalog.definition(agent, call.name);
    if (!definition) return undefined;
    if (!contentHooks.every((hook) => !definition[hook.key] || step.change(definition, hook))) return undefined;
    feature.stayOutermost();
    const callId = EARLY_ID_PREFIX + randomUUID();
    const controller = new AbortController();
    const verdict = deferred<Verdict | undefined>();
    const result = deferred<ToolResult | undefined>();
    const settle = (outcome?: ToolResult) => {
      early.isSettled = true;
      verdict.resolve(undefined);
      result.resolve(outcome);
    };
    const early: Held = {
      key: callKey(call),
      name: call.name,
      isGuess: claimant === undefined,
      claimant,
      definition,
      isSettled: false,
      verdict: verdict.promise,
      decide: verdict.resolve,
      settle,
      hold: isReviewedItself ? deferred() : undefined,
      result: result.promise,
      drop() {
        waiting.get(step)?.delete(early);
        // A claimed call belongs to the loop, which waits for it even if we are unloaded.
        if (!early.isSettled && !early.isClaimed) early.abandon();
      },
      abandon() {
        controller.abort();
        settle();
      },
    };
    const run = async () => {
      if (after && (await after.verdict)?.kind !== 'allow') return undefined;
      if (early.isSettled) return undefined;
      running.set(callId, early);
      try {
        const fused = signal ? AbortSignal.any([signal, controller.signal]) : controller.signal;
        const final = await executeTool(feature.ctx, { ...call, callId, agent, signal: fused });
        return early.span && final;
      } finally {
        running.delete(callId);
      }
    };
    step.pool.add(() => {
      run().then(settle, () => settle());
      // A dropped call gives up its place at once, even if its tool ignores the abort.
      return early.result;
    }, UNORDERED);
    waiting.set(step, (waiting.get(step) ?? new Set()).add(early));
    step.atEnd(() => {
      early.drop();
      early.hold?.resolve();
    });
    return early;
  };

  const claim = (exec: Exec): Held | undefined => {
    const step = stepOf(exec.agent);
    const candidates = step && waiting.get(step);
    for (const early of candidates ?? []) {
      if (early.claimant !== exec.callId || early.key !== callKey(exec)) continue;
      candidates?.delete(early);
      claims.set(exec, early);
      return early;
    }
    return undefined;
  };

  feature.around('tools/pre-execute', 'outer', async (exec, next) => {
    const own = running.get(exec.callId);
    if (own) {
      const verdict = await next();
      own.decide(verdict);
      // Only the loop's call may prompt.
      return verdict.kind === 'ask' ? { kind: 'deny', reason: NOT_YET } : verdict;
    }
    const early = claim(exec);
    const verdict = early && !early.isGuess ? await early.verdict : undefined;
    // A call that needs approval runs as the loop's own, so a policy that pairs its hooks must see that one.
    return verdict && !(early?.hold && verdict.kind === 'ask') ? verdict : next();
  });

  // A listener or a tool may also prompt on its own. Then the loop's call does it all again.
  feature.around('approval/request', 'outer', (request, next) => {
    if (!isEarlyCall(request)) return next();
    running.get(request.callId)?.abandon();
    return 'cancelled';
  });

  feature.around('tools/execute', 'outer', async (exec, next) => {
    const own = running.get(exec.callId);
    if (own) {
      const span: Held['span'] = { start: performance.now() };
      Object.assign(own, { exec, span });
      return next().finally(() => {
        span.end = performance.now();
      });
    }
    const early = claims.get(exec);
    if (!early || !exec.agent) return next();
    // After an MCP re-sync the new definition knows nothing of the early call's images.
    if (!early.hold && catalog.definition(exec.agent, exec.name) !== early.definition) early.drop();
    else early.isClaimed = true;
    const result = early.isClaimed && (await early.result);
    if (!result || !early.exec || !early.span) return next();
    bodyOwners.set(exec, early.exec);
    stepOf(exec.agent)?.runs.push({ callId: exec.callId, name: exec.name, ...early.span });
    if (result.concludesTurn) exec.concludeTurn?.();
    return result;
  });

  feature.around('tools/post-execute', 'outer', async (exec, result, next) => {
    const own = running.get(exec.callId);
    if (!own) {
      const early = bodyOwners.has(exec) ? claims.get(exec) : undefined;
      return early?.review ? early.review().catch(asBlock).finally(early.hold?.resolve) : next();
    }
    if (own.span) {
      if (own.hold) own.review = next;
      own.settle(result);
      await own.hold?.promise;
    }
    // Blocking keeps the result, which no policy may have reviewed, from `tools/result` observers.
    return { kind: 'block', feedback: textBlocks(NOT_YET) };
  });

  return start;
}

/** What dsh makes of a post-execute listener that throws. */
function asBlock(error: unknown): Review {
  return { kind: 'block', feedback: textBlocks(`Error: ${messageOf(error)}`) };
}

/** `Promise.withResolvers`, which Node 20 lacks. */
function deferred<Value>() {
  let resolve!: (value: Value) => void;
  const promise = new Promise<Value>((settle) => {
    resolve = settle;
  });
  return { promise, resolve };
}
