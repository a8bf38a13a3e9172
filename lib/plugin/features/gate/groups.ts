/** Which groups exist, and which of them a new session parks. */
import type { Groups } from '../../../../mod.ts';
import type { GateConfig } from '../../config.ts';
import type { ToolSchema } from '../../host/types.ts';

/** About 1,500 tokens: below this, definitions cost less than the round trips that parking them adds. */
export const VISIBLE_CHARACTERS = 6000;

/** dsh's own large and seldom used tools. Only someone who names this group parks it. */
const EXTRAS = 'extras';
const EXTRA_TOOLS =
  'workflow ralph create_goal get_goal update_goal str_replace_editor send_message interrupt_agent list_agents';
const EXTRA_SECTIONS = ['tool:goal'];

const ALWAYS_PARKED: Groups = {
  browser: ['dsh_browser_*'],
  wincu: ['mcp__wincu__windows_computer_use_*'],
  ig5: ['ig5_*'],
};

export type Grouped = ReadonlyMap<string, ToolSchema[]>;

/** The user's groups come first, so they win a tool that a built-in group also matches. */
export function groupsOf(config: GateConfig, tools: readonly ToolSchema[]): Groups {
  const withTools = Object.entries(config.groups).filter(([, group]) => group.tools.length || !group.sections.length);
  const own = Object.fromEntries(withTools.map(([name, group]) => [name, group.tools]));
  const extras = hasOwnExtras(config, tools) ? undefined : { [EXTRAS]: EXTRA_TOOLS.split(' ') };
  return { ...own, ...ALWAYS_PARKED, ...extras, ...own };
}

/** Whether this is the built-in group `extras`, which neither `auto` nor a `park` of all groups parks. */
export function isBuiltInExtras(config: GateConfig, group: string, groups: Grouped): boolean {
  return group === EXTRAS && !hasOwnExtras(config, groups.get(group) ?? []);
}

/** A server or group of the user's that is named `extras` takes the place of the built-in group. */
function hasOwnExtras(config: GateConfig, tools: readonly ToolSchema[]): boolean {
  return !!config.groups[EXTRAS]?.tools.length || tools.some(({ name }) => name.startsWith(`mcp__${EXTRAS}__`));
}

/** The system-prompt sections that are about a group as a whole. */
export function sectionsOf(config: GateConfig, group: string, tools: readonly ToolSchema[]): string[] {
  const listed = config.groups[group]?.sections ?? [];
  // A server may be named like one of dsh's own tools, whose section `tool:<group>` would then be.
  if (!Object.hasOwn(groupsOf(config, tools), group)) return [...listed];
  const hasGoalTools = group === EXTRAS && tools.some(({ name }) => name === 'create_goal');
  return [`tool:${group}`, ...listed, ...(hasGoalTools ? EXTRA_SECTIONS : [])];
}

/** `auto` may stand alone, or in a list beside the names of groups. */
export function isAutomatic({ parked }: GateConfig): boolean {
  return [parked].flat().includes('auto');
}

export function isParkedByDefault(config: GateConfig, groups: Grouped): (group: string) => boolean {
  const isAlwaysParked = (group: string) => Object.hasOwn(ALWAYS_PARKED, group);
  const isExtras = (group: string) => isBuiltInExtras(config, group, groups);
  const weighed = [...groups].flatMap(([group, tools]) => (isAlwaysParked(group) || isExtras(group) ? [] : tools));
  const areHeavy = sizeOf(weighed) > VISIBLE_CHARACTERS;
  return (group) =>
    [config.parked].flat().includes(group) ||
    (isAutomatic(config) && !isExtras(group) && (areHeavy || isAlwaysParked(group)));
}

const sizes = new WeakMap<ToolSchema, number>();

/** The characters that these definitions add to a request. */
export function sizeOf(tools: readonly ToolSchema[]): number {
  let total = 0;
  for (const tool of tools) {
    const size = sizes.get(tool) ?? schemaText(tool).length;
    sizes.set(tool, size);
    total += size;
  }
  return total;
}

export function schemaText({ name, description, parameters }: ToolSchema): string {
  return JSON.stringify({ name, description, parameters });
}
