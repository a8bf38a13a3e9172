/** Group name to patterns. A tool belongs to the first group that matches it, else to its MCP server's. */
export type Groups = Record<string, readonly string[]>;
/** One agent's gate. It is plain data, so it can be stored, restored and copied to a fork. */
export interface GateState {
    parked: readonly string[];
    /** Tools that stay visible although their group is parked. */
    kept: readonly string[];
}
/**
 * A test for tool names. A pattern is an exact name or ends in `*`; one that starts with `!` excludes.
 *
 * @example
 * ```js
 * const matches = matchTools(['mcp__docs__*', '!mcp__docs__delete']);
 * assert.deepEqual(['mcp__docs__get', 'mcp__docs__delete', 'read'].map(matches), [true, false, false]);
 * ```
 */
export declare const matchTools: (patterns: readonly string[]) => ((name: string) => boolean);
/**
 * Sorts tools into groups. A tool that is in no group and from no MCP server is left out.
 *
 * @example
 * ```js
 * const groups = groupTools([{ name: 'mcp__git__log' }, { name: 'ig5_run' }, { name: 'read' }], { ig5: ['ig5_*'] });
 * assert.deepEqual([...groups.keys()], ['git', 'ig5']);
 * ```
 */
export declare const groupTools: <Tool extends {
    name: string;
}>(tools: readonly Tool[], groups?: Groups) => Map<string, Tool[]>;
/**
 * The state after parking or mounting some groups, by default all. Throws a RangeError on an unknown action or group.
 *
 * @example
 * ```js
 * const groups = groupTools([{ name: 'mcp__git__log' }, { name: 'mcp__docs__get' }]);
 * assert.deepEqual(moveGroups({ parked: [], kept: [] }, groups, 'park', ['git']), { parked: ['git'], kept: [] });
 * ```
 */
export declare const moveGroups: (state: GateState, groups: ReadonlyMap<string, readonly {
    name: string;
}[]>, action: 'park' | 'mount', names?: readonly string[]) => GateState;
/**
 * The tools that a state hides.
 *
 * @example
 * ```js
 * const groups = groupTools([{ name: 'mcp__git__log' }, { name: 'mcp__git__push' }]);
 * assert.deepEqual(hiddenTools({ parked: ['git'], kept: ['mcp__git__log'] }, groups), [{ name: 'mcp__git__push' }]);
 * ```
 */
export declare const hiddenTools: <Tool extends {
    name: string;
}>(state: GateState, groups: ReadonlyMap<string, readonly Tool[]>) => Tool[];
/**
 * Keeps one restriction in force at a time; an empty list lifts it. If `restrict` throws, the last one stays.
 *
 * @example
 * ```js
 * const active = new Set();
 * const hide = createRestrictor((filter) => (active.add(filter), () => active.delete(filter)));
 * hide(['a']);
 * hide(['b']);
 * assert.deepEqual([...active], [{ deny: ['b'] }]);
 * ```
 */
export declare const createRestrictor: (restrict: (filter: {
    deny: readonly string[];
}) => () => unknown) => ((deny: readonly string[]) => void);
