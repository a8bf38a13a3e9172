export interface DsmlOptions {
    /** The tools that the request offered. A block that names another stays text. */
    tools: readonly string[];
    /** In reasoning, only a block at the very end is a call. Default: `text`. */
    channel?: 'text' | 'reasoning';
    /** A longer block is released as text. Default: 4 million characters. */
    maxHeldLength?: number;
    /** Whether a chunk without `<` skips the scanner. Off only for measuring it. Default: true. */
    fastPath?: boolean;
}
export interface DsmlCall {
    name: string;
    arguments: Record<string, unknown>;
}
/** Never throws. The text and calls do not depend on where chunks split. */
export interface DsmlFilter {
    /** Returns the text that can be shown now. */
    push(chunk: string): string;
    end(): {
        /** The rest of the text. */
        text: string;
        calls: DsmlCall[];
        /** The markup that became `calls`. Show it if you decide not to run them. */
        withheld: string;
        /** Whether the input ends in unquoted markup, sound or not. */
        endsInMarkup: boolean;
    };
}
/**
 * Splits one whole text or reasoning block into what remains of it and the calls it held.
 *
 * @example
 * ```js
 * const leaked = 'Listing.\n\n<｜DSML｜invoke name="list">\n</｜DSML｜invoke>';
 * assert.deepEqual(parseDsml(leaked, { tools: ['list'], channel: 'text' }), {
 *   text: 'Listing.',
 *   calls: [{ name: 'list', arguments: {} }],
 * });
 * ```
 */
export declare const parseDsml: (text: string, options: DsmlOptions) => {
    text: string;
    calls: DsmlCall[];
};
/**
 * The same parser for a stream. It holds back only markup, what may become markup, and the whitespace before it.
 *
 * @example
 * ```js
 * const filter = createDsmlFilter({ tools: ['list'] });
 * assert.equal(filter.push('Listing.\n<｜DS'), 'Listing.');
 * assert.equal(filter.push('ML｜invoke name="list"></｜DSML｜invoke>'), '');
 * assert.equal(filter.end().calls[0].name, 'list');
 * ```
 */
export declare const createDsmlFilter: ({ tools, channel, maxHeldLength, fastPath }: DsmlOptions) => DsmlFilter;
