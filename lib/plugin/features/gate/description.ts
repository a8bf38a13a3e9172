/** The description of `tool_gate`: all that the model knows of the parked tools. Every request pays for each word. */
import { type GateState, hiddenTools } from '../../../../mod.ts';
import type { Grouped } from './groups.ts';

const MAX_LISTED_CHARACTERS = 8000;

/** `taken` holds every tool's full name. A tool whose short name is one of them is listed in full. */
export function describeGate(
  state: GateState,
  groups: Grouped,
  taken: ReadonlySet<string>,
  allowsDirectCalls: boolean,
): string {
  const listings = state.parked.toSorted().flatMap((group) => {
    const names = hiddenTools({ ...state, parked: [group] }, groups).map(({ name }) => name);
    if (!groups.has(group)) return [];
    const prefix = `mcp__${group}__`;
    const shorten = (name: string) =>
      name.startsWith(prefix) && !taken.has(name.slice(prefix.length)) ? name.slice(prefix.length) : name;
    const full = `${group}: ${names.map(shorten).sort().join(' ')}`;
    return { line: full.trimEnd(), counted: `${group} (${names.length} tools)` };
  });
  if (!listings.length) return 'Parks (hides) or mounts (shows) groups of tools. All groups are mounted.';

  // The longest lists give way first, so that one huge server does not cost the others their names.
  let excess = listings.reduce((length, { line }) => length + line.length, -MAX_LISTED_CHARACTERS);
  for (const listing of listings.toSorted((a, b) => b.line.length - a.line.length)) {
    if (excess <= 0) break;
    excess -= listing.line.length - listing.counted.length;
    listing.line = listing.counted;
  }
  return [
    'The tools below are available but parked: their schemas are not shown. ' +
      'Get schemas with find (query: tool names, or keywords), then run one with call' +
      `${allowsDirectCalls ? ' or directly by its full name' : ''}. ` +
      'MCP tools are named mcp__<group>__<name>. ' +
      'mount shows whole groups but voids the prompt cache; prefer call.',
    ...listings.map(({ line }) => line),
  ].join('\n');
}
