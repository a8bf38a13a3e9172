/** Runs the tool calls of one streamed response: reads while it streams, and the rest once it has ended well. */
import { type CallDelta, type StreamedCall } from './call-assembler.ts';
import { type Effect, type Outcome, type SchedulerOptions } from './scheduler.ts';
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
    finish(): Promise<(Outcome<Value> & {
        call: StreamedCall;
    })[]>;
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
export declare const createCallRunner: <Value>({ run, effectOf, limit, signal, }: CallRunnerOptions<Value>) => CallRunner<Value>;
