/** Takes the guidance for parked tools out of the system prompt, and keeps it for `find` to return. */
import { groupTools } from '../../../../mod.ts';
import type { GateConfig } from '../../config.ts';
import type { Agent } from '../../host/types.ts';
import type { Feature } from '../../runtime/feature.ts';
import { sectionsOf } from './groups.ts';
import type { GatedOf, Table } from './types.ts';

export type GuidanceFor = (agent: Agent, tools: readonly string[]) => string[];

/** A section's name, and the parked tools that it is about. */
type ParkedSections = Map<string, string[]>;

export function installSections(feature: Feature, config: GateConfig, gatedOf: GatedOf): GuidanceFor {
  const sectionsByTable = new WeakMap<Table, ParkedSections>();
  const withheld = new WeakMap<Agent, { tools: string[]; text: string }[]>();

  feature.around('system-prompt/assemble', 'outer', async (_assembly, { agent }, next) => {
    const table = gatedOf(agent)?.table;
    const assembly = await next();
    if (!agent || !table) return assembly;
    const parked = sectionsByTable.get(table) ?? parkedSections(config, table);
    sectionsByTable.set(table, parked);
    const guidance: { tools: string[]; text: string }[] = [];
    const sections = assembly.sections.map((section) => {
      const tools = parked.get(section.name);
      if (!tools) return section;
      const text = section.text.replace(/\{\{(\w+)\}\}/g, (whole, name: string) => assembly.variables[name] ?? whole);
      if (text) guidance.push({ tools, text });
      // Newer dsh withdraws a section that it has sent only if the section comes back empty.
      return { ...section, text: '' };
    });
    withheld.set(agent, guidance);
    return { ...assembly, sections };
  });

  return (agent, names) =>
    (withheld.get(agent) ?? []).flatMap(({ tools, text }) => (tools.some((name) => names.includes(name)) ? text : []));
}

function parkedSections(config: GateConfig, { tools, groups, parkedByName }: Table): ParkedSections {
  const sections: ParkedSections = new Map([...parkedByName.keys()].map((name) => [`tool:${name}`, [name]]));
  // A tool that stays visible still needs the guidance that it shares with parked ones.
  const parkIfAllAre = (section: string, members: readonly { name: string }[]) => {
    const names = members.map(({ name }) => name);
    if (names.every((name) => parkedByName.has(name))) sections.set(section, names);
  };
  for (const [group, members] of groups) {
    for (const section of sectionsOf(config, group, members)) parkIfAllAre(section, members);
  }
  // Newer dsh puts each server's instructions in a section. The user's groups may have split up its tools.
  for (const [server, members] of groupTools(tools)) parkIfAllAre(`mcp:${server}`, members);
  return sections;
}
