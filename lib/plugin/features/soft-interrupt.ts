/** Ends a wait when the user steers, with an ordinary result. What was waited for is left running. */
import { setTimeout as sleep } from 'node:timers/promises';
import { matchTools, userText } from '../../../mod.ts';
import { isRecord } from '../../rules/values.ts';
import type { Change } from '../host/definitions.ts';
import { textBlocks } from '../host/messages.ts';
import type { Agent, Definition, Exec, ToolResult } from '../host/types.ts';
import type { Feature } from '../runtime/feature.ts';
import type { Shared } from '../runtime/shared.ts';

/** A tool that ignores the abort is left behind after this long. */
const ABORT_GRACE_MS = 20;
const WHY = 'The wait was interrupted because the user sent a new message.';
const INTERRUPTED = { interruptedByUser: true, content: textBlocks(WHY) };

export function installSoftInterrupt(feature: Feature, patterns: readonly string[], shared: Shared): void {
  const isInterruptible = matchTools(patterns);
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
  const waitForEither = async (exec: Exec, next: () => Promise<ToolResult>) => {
    const upstream = exec.signal;
    const controller = new AbortController();
    const steered = new Promise<undefined>((resolve) => {
      waits.set(exec, () => {
        if (upstream.aborted) return;
        resolve(undefined);
        controller.abort();
      });
    });
    exec.signal = AbortSignal.any([upstream, controller.signal]);
    // As the body ends, dsh puts our signal back on the call. Later hooks must not find it there, aborted.
    const restore = () => Reflect.set(exec, 'signal', upstream);
    const body = next().finally(restore);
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
    const isJobOutput = exec.name === 'job_output';
    const isWait = isJobOutput ? isRecord(args) && args.wait === true : isInterruptible(exec.name);
    const definition = isWait && agent && shared.catalog.definition(agent, exec.name);
    if (!definition || !agent) return next();
    const finished = isSteered(agent) ? undefined : await waitForEither(exec, next);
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
    const { message } = error as Error;
    return { isError: true, error: { message }, content: textBlocks(`Error: ${message}`) };
  }
}
