/** Decides, for each agent, which groups are parked. Only `move` and a group never seen before change that. */
import { type GateState, groupTools, moveGroups } from '../../../../mod.ts';
import { CODE_TOOL } from '../../../rules/calls.ts';
import type { GateConfig } from '../../config.ts';
import { isConditional } from '../../host/tool-table.ts';
import type { Agent, ToolSchema } from '../../host/types.ts';
import { allowsDirectParkedCalls, LOG_REVIEWERS, runningPlugins } from '../../host/versions.ts';
import { type Feature, warn } from '../../runtime/feature.ts';
import type { Shared } from '../../runtime/shared.ts';
import { describeGate } from './description.ts';
import { type Grouped, groupsOf, isAutomatic, isBuiltInExtras, isParkedByDefault } from './groups.ts';
import { createLayoutStore, EMPTY_LAYOUT, type Layout, layoutFromLastRequest, shownInLastRequest } from './layout.ts';
import type { Usage } from './usage.ts';

export interface AgentLayout {
  layout: Layout;
  /** The agent's tools when `groups` was made from them. */
  tools: readonly ToolSchema[];
  groups: Grouped;
}

export type AgentLayouts = ReturnType<typeof createAgentLayouts>;

export function createAgentLayouts({ ctx }: Feature, config: GateConfig, { catalog, stepOf }: Shared, usage: Usage) {
  const store = createLayoutStore((line) => warn(ctx, line));
  const layouts = new WeakMap<Agent, AgentLayout>();

  const describe = (agent: Agent, { parked }: GateState, groups: Grouped): string => {
    const listed = new Map([...groups].filter(([group]) => parked.includes(group)));
    return listed.size ? describeGate(listed, catalog.tools(agent), !!catalog.definition(agent, CODE_TOOL)) : '';
  };

  /** A description that has been sent never changes: on newer dsh, adding tools keeps the cache and changing one loses it. */
  const change = (agent: Agent, current: AgentLayout, changes: Partial<Layout>) => {
    const layout = { ...current.layout, ...changes };
    layout.description ||= describe(agent, layout, current.groups);
    // With nothing ever parked, the session's own log says all there is to say.
    if (layout.description || current.layout.description) store.save(agent.session.id, layout);
    current.layout = layout;
  };

  const groupParkable = (agent: Agent, tools: readonly ToolSchema[]): Grouped => {
    const patterns = groupsOf(config, tools);
    const grouped = [...groupTools(tools, patterns).values()].flat();
    // A reviewer denies what the request did not list, and newer Code Mode binds only what it listed.
    const isUnreachable =
      runningPlugins(ctx, LOG_REVIEWERS).length ||
      (!allowsDirectParkedCalls(ctx) && catalog.definition(agent, CODE_TOOL));
    if (!grouped.length || isUnreachable) return new Map();
    const unhideable = catalog.unhideable(agent);
    const isParkable = ({ name }: ToolSchema) =>
      !unhideable.has(name) && !name.endsWith('load_tools') && !isConditional(ctx, agent, name);
    return groupTools(grouped.filter(isParkable), patterns);
  };

  const firstLayout = (agent: Agent, groups: Grouped): Layout => {
    const stored = store.load(agent.session.id);
    if (stored) return stored;
    const parent = ctx.agents.get(agent.session.header.parentSession ?? '');
    const ofParent = parent && layouts.get(parent);
    const isForking = stepOf(parent)?.runs.some((run) => run.end === undefined && run.name === 'subagent_fork');
    const inherited = store.loadParent(agent.session, ofParent?.layout, !!isForking);
    if (!inherited) return layoutFromLastRequest(agent.session, groups) ?? EMPTY_LAYOUT;
    // The parent's description must not name tools that were filtered out for the child.
    const own = new Set(catalog.tools(agent).map(({ name }) => name));
    const seesLess = inherited.parked.some((group) => ofParent?.groups.get(group)?.some(({ name }) => !own.has(name)));
    const layout = seesLess ? { ...inherited, description: describe(agent, inherited, groups) } : inherited;
    if (layout.description) store.save(agent.session.id, layout);
    return layout;
  };

  const decideNewGroups = (agent: Agent, current: AgentLayout) => {
    const { groups } = current;
    const { known, parked, kept } = current.layout;
    const startsParked = isParkedByDefault(config, groups);
    // While the built-in `extras` is shown it stays undecided, so that a late server of that name still counts as new.
    const needsDecision = (group: string) => !isBuiltInExtras(config, group, groups) || startsParked(group);
    const fresh = [...groups.keys()].filter((group) => !known.includes(group) && needsDecision(group));
    if (!fresh.length) return;
    const toolsOf = (group: string) => (groups.get(group) ?? []).map(({ name }) => name);
    // A change of config can make a new group of tools that this session is already showing.
    const shown = shownInLastRequest(agent.session);
    const toPark = fresh.filter(startsParked).filter((group) => !toolsOf(group).some((name) => shown?.has(name)));
    // Showing a tool now would change the prefix of a session that is under way.
    const popular = isAutomatic(config) && toPark.length && !shown ? usage.popular(agent) : [];
    change(agent, current, {
      known: [...known, ...fresh],
      parked: [...parked, ...toPark],
      kept: [...kept, ...toPark.flatMap(toolsOf).filter((name) => popular.includes(name))],
    });
  };

  /** Catches up with the registry first. */
  const update = (agent: Agent): AgentLayout => {
    const tools = catalog.tools(agent);
    const previous = layouts.get(agent);
    if (previous?.tools === tools) return previous;
    const groups = groupParkable(agent, tools);
    const current = { layout: previous?.layout ?? firstLayout(agent, groups), tools, groups };
    layouts.set(agent, current);
    decideNewGroups(agent, current);
    return current;
  };

  return {
    update,
    /** Until its first request a session can change presets, which dsh does not announce. */
    refreshIfUnsent(agent: Agent): void {
      if (!layouts.has(agent) || agent.session.requestHeader()) return;
      catalog.forget(agent);
      change(agent, update(agent), { description: '' });
    },
    move(agent: Agent, action: 'park' | 'mount', groups: readonly string[]): void {
      const current = update(agent);
      change(agent, current, moveGroups(current.layout, current.groups, action, groups));
    },
    /** Shows one tool from the next step on, whatever becomes of its group. */
    keep(agent: Agent, name: string): void {
      const current = update(agent);
      change(agent, current, { kept: [...current.layout.kept, name] });
    },
  };
}
