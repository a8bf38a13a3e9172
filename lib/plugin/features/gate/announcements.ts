/** Tells the model, in a message at the end of its history, of parked tools that the fixed description does not list. */
import { notice, noticesIn } from '../../host/messages.ts';
import { makesRequest } from '../../host/tool-table.ts';
import type { Feature } from '../../runtime/feature.ts';
import type { Shared } from '../../runtime/shared.ts';
import { announcement, isListedIn } from './description.ts';
import type { Grouped } from './groups.ts';
import type { GatedOf, Table } from './types.ts';

export function installAnnouncements(feature: Feature, { say }: Shared, gatedOf: GatedOf): void {
  const unlistedByTable = new WeakMap<Table, Grouped>();

  feature.around('agent/pre-step', 'inner', async (proposal, next) => {
    const decision = await next();
    const gated = gatedOf(proposal.agent);
    if (!gated || !makesRequest(proposal, decision)) return decision;
    const { table, briefing } = gated;
    const unlisted = unlistedByTable.get(table) ?? unlistedTools(table);
    unlistedByTable.set(table, unlisted);
    const unchecked = filterGroups(unlisted, (_group, { name }) => !briefing.announced.has(name));
    if (!unchecked.size) return decision;
    for (const { name } of [...unchecked.values()].flat()) briefing.announced.add(name);
    // After a resume, a fork or a reload the briefing is new, but the history may already hold the announcement.
    const earlier = noticesIn(proposal.agent.session).map(isListedIn);
    const late = filterGroups(unchecked, (group, tool) => !earlier.some((isListed) => isListed(group, tool)));
    if (!late.size) return decision;
    const groups = [...late.keys()].join(', ');
    const message = notice(say(`More tools: ${groups}`, `新增工具：${groups}`), announcement(late, table.tools));
    return { ...decision, messages: [...(decision.messages ?? []), message] };
  });
}

function unlistedTools({ layout, groups, parkedByName }: Table): Grouped {
  const isListed = isListedIn(layout.description);
  return filterGroups(groups, (group, tool) => parkedByName.has(tool.name) && !isListed(group, tool));
}

function filterGroups(groups: Grouped, keep: ReturnType<typeof isListedIn>): Grouped {
  const filtered = [...groups].map(([group, tools]) => [group, tools.filter((tool) => keep(group, tool))] as const);
  return new Map(filtered.filter(([, tools]) => tools.length));
}
