/** Takes the guidance for hidden tools out of the system prompt, and keeps it for `find` to return. */
import type { GateState } from '../../../../mod.ts';
import type { GateConfig } from '../../config.ts';
import type { Agent } from '../../host/types.ts';
import type { Feature } from '../../runtime/feature.ts';
import { type Grouped, groupsOf } from './groups.ts';

export type GuidanceFor = (agent: Agent, tools: readonly string[]) => string[];

interface Applied {
  layout?: GateState;
  groups?: Grouped;
}

export function installSections(
  feature: Feature,
  config: GateConfig,
  appliedTo: (agent: Agent | undefined) => Applied | undefined,
): GuidanceFor {
  const namedGroups = groupsOf(config);
  const owners = new WeakMap<Applied, Map<string, string[]>>();
  const withheld = new WeakMap<Agent, { tools: string[]; text: string }[]>();

  /** Section name to the hidden tools that it is about. */
  const parkedSections = (applied: Applied) => {
    const sections = new Map<string, string[]>();
    for (const group of applied.layout?.parked ?? []) {
      const members = applied.groups?.get(group)?.map(({ name }) => name) ?? [];
      const hidden = members.filter((name) => !applied.layout?.kept.includes(name));
      for (const name of hidden) sections.set(`tool:${name}`, [name]);
      // A tool that stays visible still needs its group's guidance.
      if (hidden.length < members.length) continue;
      // A server may be named like one of dsh's own tools, whose section this would then be.
      const own = Object.hasOwn(namedGroups, group) ? [`tool:${group}`] : [];
      for (const name of [...own, ...(config.groups[group]?.sections ?? [])]) sections.set(name, hidden);
    }
    owners.set(applied, sections);
    return sections;
  };

  feature.around('system-prompt/assemble', 'outer', async (_assembly, { agent }, next) => {
    const applied = appliedTo(agent);
    const assembly = await next();
    if (!agent || !applied?.layout?.parked.length) return assembly;
    const parked = owners.get(applied) ?? parkedSections(applied);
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
