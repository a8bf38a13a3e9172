/** Which groups exist, and which of them a new session parks. */
import type { Groups } from '../../../../mod.ts';
import type { GateConfig } from '../../config.ts';
import type { ToolSchema } from '../../host/types.ts';

/** About 1,500 tokens: below this, definitions cost less than the round trips that parking them adds. */
export const VISIBLE_CHARACTERS = 6000;

const BUILT_IN: Groups = {
  browser: ['dsh_browser_*'],
  wincu: ['mcp__wincu__windows_computer_use_*'],
  ig5: ['ig5_*'],
};

export type Grouped = ReadonlyMap<string, ToolSchema[]>;

/** The user's groups come first, so they win a tool that a built-in group also matches. */
export function groupsOf(config: GateConfig): Groups {
  const withTools = Object.entries(config.groups).filter(([, group]) => group.tools.length || !group.sections.length);
  const own = Object.fromEntries(withTools.map(([name, group]) => [name, group.tools]));
  return { ...own, ...BUILT_IN, ...own };
}

export function isParkedByDefault({ parked }: GateConfig, groups: Grouped): (group: string) => boolean {
  if (parked !== 'auto') return (group) => parked.includes(group);
  const isBuiltIn = (group: string) => Object.hasOwn(BUILT_IN, group);
  const others = [...groups].flatMap(([group, tools]) => (isBuiltIn(group) ? [] : tools));
  const areHeavy = sizeOf(others) > VISIBLE_CHARACTERS;
  return (group) => areHeavy || isBuiltIn(group);
}

/** The characters that these definitions add to a request. */
export function sizeOf(tools: readonly ToolSchema[]): number {
  return tools.reduce((size, tool) => size + schemaText(tool).length, 0);
}

export function schemaText({ name, description, parameters }: ToolSchema): string {
  return JSON.stringify({ name, description, parameters });
}
