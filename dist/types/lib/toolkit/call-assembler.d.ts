/** Puts streamed tool calls together, and finds the moment when each is complete. Each character is looked at once. */
/** A piece of a streamed call. An empty or missing `id` or `name` leaves the earlier one standing. */
export interface CallDelta {
    index: number;
    id?: string | null;
    name?: string | null;
    argumentsDelta?: string | null;
    /** The whole text of the arguments, for streams that repeat it. It replaces the pieces and completes the call. */
    arguments?: string;
}
export interface StreamedCall {
    id: string;
    name: string;
    /** As `parseArguments` reads them. */
    arguments: unknown;
}
export interface CallAssembler {
    push(delta: CallDelta): void;
    /** Every call as it stands now, complete or not. One that was reported differs if more of it arrived afterwards. */
    calls(): StreamedCall[];
}
/**
 * Reports each call once, in the model's order, as soon as it has a name and its arguments have closed.
 *
 * @example
 * ```js
 * const complete = [];
 * const assembler = createCallAssembler((call) => complete.push(call));
 * assembler.push({ index: 0, id: 'a', name: 'read', argumentsDelta: '{"path":"}' });
 * assert.deepEqual(complete, []);
 * assembler.push({ index: 0, argumentsDelta: '"}' });
 * assert.deepEqual(complete, [{ id: 'a', name: 'read', arguments: { path: '}' } }]);
 * ```
 */
export declare const createCallAssembler: (report: (call: StreamedCall, position: number) => void) => CallAssembler;
/**
 * A call's arguments as a value. No text means no arguments, and text that is not JSON stays text.
 * What is not text is taken as already parsed.
 *
 * @example
 * ```js
 * assert.deepEqual(['{"a":1}', '', '{"a":', { a: 1 }].map(parseArguments), [{ a: 1 }, {}, '{"a":', { a: 1 }]);
 * ```
 */
export declare const parseArguments: (raw: unknown) => unknown;
