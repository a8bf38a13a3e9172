/** Decides which tools an agent is shown, by group, and applies that through the host's `restrict`. */
import { check, checkOneOf } from './checks.ts';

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
export const matchTools = (patterns: readonly string[]): ((name: string) => boolean) => {
  check('match tools', 'patterns', patterns);
  const fits = (pattern: string, name: string) =>
    pattern.endsWith('*') ? name.startsWith(pattern.slice(0, -1)) : name === pattern;
  return (name) =>
    patterns.some((pattern) => fits(pattern, name)) &&
    !patterns.some((pattern) => pattern[0] === '!' && fits(pattern, `!${name}`));
};

/**
 * Sorts tools into groups. A tool that is in no group and from no MCP server is left out.
 *
 * @example
 * ```js
 * const groups = groupTools([{ name: 'mcp__git__log' }, { name: 'ig5_run' }, { name: 'read' }], { ig5: ['ig5_*'] });
 * assert.deepEqual([...groups.keys()], ['git', 'ig5']);
 * ```
 */
export const groupTools = <Tool extends { name: string }>(
  tools: readonly Tool[],
  groups: Groups = {},
): Map<string, Tool[]> => {
  const matchers = Object.entries(groups).map(([group, patterns]) => [group, matchTools(patterns)] as const);
  const members = new Map<string, Tool[]>();
  for (const tool of tools) {
    const group = matchers.find(([, matches]) => matches(tool.name))?.[0] ?? /^mcp__(.+?)__/.exec(tool.name)?.[1];
    if (group && !members.get(group)?.push(tool)) members.set(group, [tool]);
  }
  return members;
};

/**
 * The state after parking or mounting some groups, by default all. Throws a RangeError on an unknown action or group.
 *
 * @example
 * ```js
 * const groups = groupTools([{ name: 'mcp__git__log' }, { name: 'mcp__docs__get' }]);
 * assert.deepEqual(moveGroups({ parked: [], kept: [] }, groups, 'park', ['git']), { parked: ['git'], kept: [] });
 * ```
 */
export const moveGroups = (
  state: GateState,
  groups: ReadonlyMap<string, readonly { name: string }[]>,
  action: 'park' | 'mount',
  names: readonly string[] = [...groups.keys()],
): GateState => {
  checkOneOf('move groups', 'action', action, ['park', 'mount']);
  check(action, 'groups', names);
  for (const name of names) checkOneOf(action, 'a group', name, [...groups.keys()]);
  const moved = hiddenTools({ parked: names, kept: [] }, groups);
  return {
    parked: [...new Set([...state.parked, ...names])].filter((name) => action === 'park' || !names.includes(name)),
    kept: state.kept.filter((name) => !moved.some((tool) => tool.name === name)),
  };
};

/**
 * The tools that a state hides.
 *
 * @example
 * ```js
 * const groups = groupTools([{ name: 'mcp__git__log' }, { name: 'mcp__git__push' }]);
 * assert.deepEqual(hiddenTools({ parked: ['git'], kept: ['mcp__git__log'] }, groups), [{ name: 'mcp__git__push' }]);
 * ```
 */
export const hiddenTools = <Tool extends { name: string }>(
  state: GateState,
  groups: ReadonlyMap<string, readonly Tool[]>,
): Tool[] => state.parked.flatMap((group) => groups.get(group) ?? []).filter((tool) => !state.kept.includes(tool.name));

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
export const createRestrictor = (
  restrict: (filter: { deny: readonly string[] }) => () => unknown,
): ((deny: readonly string[]) => void) => {
  let lift: (() => unknown) | undefined;
  return (deny) => {
    const previous = lift;
    lift = deny.length ? restrict({ deny }) : undefined;
    previous?.();
  };
};
