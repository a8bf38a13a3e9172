/** Ends a wait when the user steers, with an ordinary result. What was waited for is left running. */
import { setTimeout as sleep } from 'node:timers/promises';
import { matchTools, userText } from '../../../mod.ts';
import { isOnlyWaiting } from '../../rules/repairs/waits.ts';
import { isRecord, messageOf } from '../../rules/values.ts';
import type { Change } from '../host/definitions.ts';
import { errorResult, textBlocks } from '../host/messages.ts';
import type { Agent, Definition, Exec, ToolResult } from '../host/types.ts';
import type { Feature } from '../runtime/feature.ts';
import type { Shared } from '../runtime/shared.ts';

/** A tool that ignores the abort is left behind after this long. */
const ABORT_GRACE_MS = 20;
/** Newer dsh ends a `job_output` wait at a steer by itself. It is given this long to do so before we step in. */
const HOST_GRACE_MS = 10;
const WHY = 'The wait was interrupted because the user sent a new message.';
const INTERRUPTED = { interruptedByUser: true, content: textBlocks(WHY) };

/** `repair` adds the waits that need no listing: a question to the user, and a command that only sleeps. */
export function installSoftInterrupt(
  feature: Feature,
  patterns: readonly string[],
  shared: Shared,
  repair: boolean,
): void {
  const isListed = matchTools(patterns);
  const isInterruptible = (agent: Agent, exec: Exec) =>
    isListed(exec.name) || (repair && isOnlyWaiting(exec, shared.catalog.definition(agent, exec.name)?.parameters));
  const waits = new Map<Exec, () => void>();
  const undos = new WeakMap<Exec, () => void>();
  const isSteered = (agent: Agent) => agent.inbox.nextStep.some((message) => userText(message) !== undefined);

  // dsh checks a result against the tool's output schema, which knows no interruption. This holds until the call ends.
  const admitInterruption: Change<'output'> = {
    key: 'output',
    replace(output) {
      const isOurs = (value: unknown) => isRecord(value) && value.interruptedByUser === true;
      const { presentationMeta } = output;
      return {
        schema: {},
        render: (args, value) => (isOurs(value) ? INTERRUPTED.content : output.render(args, value)),
        presentationMeta: presentationMeta && ((args, value) => (isOurs(value) ? null : presentationMeta(args, value))),
      };
    },
  };

  const interruptedResult = (exec: Exec, definition: Definition): ToolResult => {
    const undo = shared.stepOf(exec.agent)?.change(definition, admitInterruption);
    if (!undo) return { isError: true, error: { message: WHY }, content: INTERRUPTED.content };
    undos.set(exec, undo);
    return { isError: false, value: INTERRUPTED, content: [] };
  };

  /** Resolves with the tool's result, or with undefined if our own abort came first. */
  const waitForEither = async (exec: Exec, next: () => Promise<ToolResult>, graceMs: number) => {
    const upstream = exec.signal;
    const controller = new AbortController();
    const steered = new Promise<undefined>((resolve) => {
      const interrupt = () => {
        if (upstream.aborted || !waits.has(exec)) return;
        resolve(undefined);
        controller.abort();
      };
      waits.set(exec, graceMs ? () => void setTimeout(interrupt, graceMs) : interrupt);
    });
    exec.signal = AbortSignal.any([upstream, controller.signal]);
    // As the body ends, dsh puts our signal back on the call. Later hooks must not find it there, aborted.
    const restore = () => Reflect.set(exec, 'signal', upstream);
    const body = next().finally(restore);
    if (exec.agent && isSteered(exec.agent)) waits.get(exec)?.();
    try {
      const result = await Promise.race([steered, body]);
      if (!result) await Promise.race([body, sleep(ABORT_GRACE_MS)]);
      return result;
    } finally {
      waits.delete(exec);
      restore();
    }
  };

  feature.around('tools/execute', 'inner', async (exec, next) => {
    const { agent, arguments: args } = exec;
    if (!agent) return next();
    const isJobOutput = exec.name === 'job_output';
    const isWait = isJobOutput ? isRecord(args) && args.wait === true : isInterruptible(agent, exec);
    const definition = isWait && shared.catalog.definition(agent, exec.name);
    if (!definition) return next();
    const mayStart = isJobOutput || !isSteered(agent);
    const finished = mayStart && (await waitForEither(exec, next, isJobOutput ? HOST_GRACE_MS : 0));
    if (finished) return finished;
    shared.tallies.note(agent, { kind: 'repair', rule: 'soft-interrupt' });
    return isJobOutput ? outputSoFar(exec, definition) : interruptedResult(exec, definition);
  });

  feature.on('agent/inbox/inserted', ({ agent }) => {
    for (const [exec, interrupt] of waits) if (exec.agent === agent && isSteered(agent)) interrupt();
  });
  feature.on('tools/result', (exec) => undos.get(exec)?.());
}

async function outputSoFar(exec: Exec, definition: Definition): Promise<ToolResult> {
  try {
    const args = { ...(exec.arguments as object), wait: false };
    const output = (await definition.execute(args, exec)) as { text: string; job: { status: string } };
    const note = output.job.status === 'running' ? `[${WHY} The job is still running.]` : '';
    const text = [output.text.replace(/\n$/, ''), note].filter(Boolean).join('\n');
    return { isError: false, value: { ...output, text }, content: [] };
  } catch (error) {
    return errorResult(messageOf(error));
  }
}
