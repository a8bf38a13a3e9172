/** Runs the tool calls of one streamed response: reads while it streams, and the rest once it has ended well. */
import { type CallDelta, createCallAssembler, type StreamedCall } from './call-assembler.ts';
import { check, FUNCTION, OBJECT, typeOf } from './checks.ts';
import { createScheduler, type Effect, type Outcome, SCHEDULING, type SchedulerOptions } from './scheduler.ts';

export interface CallRunnerOptions<Value> extends SchedulerOptions {
  /** Gets only calls whose arguments are an object; any other call fails without it. */
  run(call: StreamedCall, signal: AbortSignal): Value | Promise<Value>;
  /**
   * Gets the same calls as `run`. Undefined means exclusive. It may be asked twice about a call, and what it throws,
   * `push` or `finish` throws.
   */
  effectOf(call: StreamedCall): Effect | undefined;
}

export interface CallRunner<Value> {
  push(delta: CallDelta): void;
  /** The response is complete: runs the calls that waited. The outcomes are in call order. */
  finish(): Promise<(Outcome<Value> & { call: StreamedCall })[]>;
  /** The response failed: nothing more starts, and the signal of the calls in flight aborts. */
  abort(): void;
}

/**
 * Reads start as their arguments close. The first other call, and all after it, wait for `finish`.
 *
 * @example
 * ```js
 * const runner = createCallRunner({ run: (call) => call.arguments.path, effectOf: () => ({ kind: 'read' }) });
 * runner.push({ index: 0, id: 'a', name: 'read', argumentsDelta: '{"path":' });
 * runner.push({ index: 0, argumentsDelta: '"a.txt"}' });
 * assert.equal((await runner.finish())[0].value, 'a.txt');
 * ```
 */
export const createCallRunner = <Value>({
  run,
  effectOf,
  limit,
  signal,
}: CallRunnerOptions<Value>): CallRunner<Value> => {
  check(SCHEDULING, 'run', run, FUNCTION);
  check(SCHEDULING, 'effectOf', effectOf, FUNCTION);
  const controller = new AbortController();
  const stopped = AbortSignal.any([controller.signal, signal ?? controller.signal]);
  const pool = createScheduler<Value>({ limit, signal: stopped });
  const started: Record<string, Promise<Outcome<Value> & { call: StreamedCall }>> = {};
  let onlyReadsSoFar = true;
  const effectIfSound = (call: StreamedCall) => (typeOf(call.arguments) === OBJECT ? effectOf(call) : undefined);

  // A call that changed after it had started has a new key, so the result for its earlier form is not used.
  const startOnce = (call: StreamedCall, position: number) => {
    const key = position + JSON.stringify(call);
    const runChecked = () => {
      check(SCHEDULING, 'arguments', call.arguments, OBJECT);
      return run(call, stopped);
    };
    started[key] ??= pool.add(runChecked, effectIfSound(call)).then((outcome) => ({ ...outcome, call }));
    return started[key];
  };

  const { push, calls } = createCallAssembler((call, position) => {
    onlyReadsSoFar &&= effectIfSound(call)?.kind === 'read';
    if (onlyReadsSoFar) startOnce(call, position);
  });

  return { push, finish: () => Promise.all(calls().map(startOnce)), abort: () => controller.abort() };
};
