/** What the model is told of the parked tools. Every request pays for each word of it. */
import { readsLikeLookup } from '../../../rules/lookup-names.ts';
import { shortName } from '../../../rules/names.ts';
import { signatureOf } from '../../../rules/signature.ts';
import type { ToolSchema } from '../../host/types.ts';
import type { Grouped } from './groups.ts';

const MAX_LISTED_CHARACTERS = 8000;
const HOW_TO_CALL =
  'Parked tools. Call them directly by name, like any other tool. ' +
  'If one shows no (parameters), first find its schema (query: names, keywords or a group). mount voids the cache.';
const IN_PROGRAMS = ' In a program, an MCP tool is mcp__<group>__<name>.';

/** The description of `tool_gate`. `all` is every tool of the agent, parked or not. */
export function describeGate(parked: Grouped, all: readonly ToolSchema[], isCodeMode: boolean): string {
  return `${HOW_TO_CALL}${isCodeMode ? IN_PROGRAMS : ''}\n${listGroups(parked, all)}`;
}

export function announcement(late: Grouped, all: readonly ToolSchema[]): string {
  return `These tools are now available too, in the same way as those that tool_gate lists:\n${listGroups(late, all)}`;
}

/** A test for whether a description already stands for a tool, by its name or in its group's count. */
export function isListedIn(description: string): (group: string, tool: ToolSchema) => boolean {
  const lines = description.split('\n');
  const wordsByGroup = new Map(lines.map((line) => [line.split(/: | \(/, 1)[0], new Set(line.split(/[ (]/))]));
  return (group, { name }) =>
    ['tools)', name, shortName(name)].some((word) => wordsByGroup.get(group)?.has(word) ?? false);
}

/** One line a group. A lookup has its signature; any other tool only its name, so that its description gets read. */
function listGroups(groups: Grouped, all: readonly ToolSchema[]): string {
  const sharedNames = namesWithSeveralMeanings(all);
  const listings = [...groups.keys()].sort().map((group) => {
    const prefix = `mcp__${group}__`;
    const entries = (groups.get(group) ?? [])
      .map((tool) => {
        const short = tool.name.startsWith(prefix) ? tool.name.slice(prefix.length) : tool.name;
        return { tool, name: sharedNames.has(short) ? tool.name : short };
      })
      .sort((a, b) => (a.name < b.name ? -1 : 1));
    const signed = entries.map(({ tool, name }) =>
      readsLikeLookup(name) ? name + signatureOf(tool.parameters) : name,
    );
    const names = entries.map(({ name }) => name);
    return [`${group}: ${signed.join(' ')}`, `${group}: ${names.join(' ')}`, `${group} (${names.length} tools)`];
  });
  return fitted(listings).join('\n');
}

/**
 * Takes the forms of each line, longest first, and shortens the longest lines until all fit.
 * So one huge server does not cost the others their names and signatures.
 */
function fitted(listings: string[][]): string[] {
  const lengthOf = (forms: string[]) => forms[0]?.length ?? 0;
  let excess = listings.reduce((length, forms) => length + lengthOf(forms), -MAX_LISTED_CHARACTERS);
  while (excess > 0) {
    const [longest] = listings.filter((forms) => forms.length > 1).sort((a, b) => lengthOf(b) - lengthOf(a));
    if (!longest) break;
    excess -= lengthOf(longest);
    longest.shift();
    excess += lengthOf(longest);
  }
  return listings.map(([line = '']) => line);
}

/** The names that `toolsNamed` could take for more than one tool. */
function namesWithSeveralMeanings(tools: readonly ToolSchema[]): Set<string> {
  const [met, shared] = [new Set<string>(), new Set<string>()];
  for (const { name } of tools) {
    const endings = [...name.matchAll(/(?<=^|__)/g)].map(({ index }) => name.slice(index));
    for (const ending of endings) (met.has(ending) ? shared : met).add(ending);
  }
  return shared;
}
