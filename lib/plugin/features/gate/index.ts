/**
 * Hides parked tools while a request is built and lifts the restriction while it runs. The tool table
 * stays the same from request to request, and a parked tool can still be called.
 */
import { groupTools, hiddenTools, moveGroups } from '../../../../mod.ts';
import { CODE_TOOL, GATE_TOOL } from '../../../rules/calls.ts';
import { nearestNames } from '../../../rules/suggest.ts';
import type { GateConfig } from '../../config.ts';
import type { Agent, ToolSchema } from '../../host/types.ts';
import { allowsDirectParkedCalls, isShuttingDown, LOG_REVIEWERS, runningPlugins } from '../../host/versions.ts';
import { isEarlyCall } from '../../runtime/early-calls.ts';
import { type Feature, warn } from '../../runtime/feature.ts';
import type { Shared } from '../../runtime/shared.ts';
import { describeGate } from './description.ts';
import { type Grouped, groupsOf, isParkedByDefault, sizeOf } from './groups.ts';
import { createLayoutStore, EMPTY_LAYOUT, type Layout, layoutFromLastRequest } from './layout.ts';
import { installSections } from './sections.ts';
import { installGateTool } from './tool.ts';
import type { Gate, GroupStatus } from './types.ts';
import { createUsage } from './usage.ts';

interface AgentGate {
  layout: Layout;
  catalog?: readonly ToolSchema[];
  groups: Grouped;
  /** What is in force, which follows `layout` at the next step. */
  applied: { layout?: Layout; groups?: Grouped; hidden: ToolSchema[]; names: string[] };
}

export function installGate(feature: Feature, config: GateConfig, shared: Shared): Gate {
  const { ctx } = feature;
  const { catalog, stepOf } = shared;
  const report = (line: string) => warn(ctx, line);
  const store = createLayoutStore(report);
  const usage = createUsage(report);
  const patterns = groupsOf(config);
  const gates = new Map<Agent | undefined, AgentGate>();

  const settle = (agent: Agent, gate: AgentGate, layout: Omit<Layout, 'description'>) => {
    const isUnchanged = `${layout.parked} ${layout.kept}` === `${gate.layout.parked} ${gate.layout.kept}`;
    const description = isUnchanged ? gate.layout.description : describe(agent, layout, gate.groups);
    gate.layout = { ...layout, description };
    // With nothing ever parked, the session's own log says all there is to say.
    if (description) store.save(agent.session.id, gate.layout);
  };
  const describe = (agent: Agent, layout: Omit<Layout, 'description'>, groups: Grouped) =>
    describeGate(layout, groups, new Set(catalog.tools(agent).map(({ name }) => name)), allowsDirectParkedCalls(ctx));

  const regroup = (agent: Agent, tools: readonly ToolSchema[]): Grouped => {
    if (!groupTools(tools, patterns).size) return new Map();
    // Parked tools could not be reached in these hosts.
    const isUnreachable =
      runningPlugins(ctx, LOG_REVIEWERS).length ||
      (!allowsDirectParkedCalls(ctx) && catalog.definition(agent, CODE_TOOL));
    if (isUnreachable) return new Map();
    const unhideable = catalog.unhideable(agent);
    return groupTools(
      tools.filter(({ name }) => !unhideable.has(name) && !name.endsWith('load_tools')),
      patterns,
    );
  };

  const firstLayout = (agent: Agent, groups: Grouped): Layout => {
    const stored = store.load(agent.session.id);
    if (stored) return stored;
    const parent = ctx.agents.get(agent.session.header.parentSession ?? '');
    const isForking = stepOf(parent)?.runs.some((run) => run.end === undefined && run.name === 'subagent_fork');
    const inherited = store.loadParent(agent.session, gates.get(parent)?.layout, !!isForking);
    if (!inherited) return layoutFromLastRequest(agent.session, groups) ?? EMPTY_LAYOUT;
    // The parent's description must not name tools that were filtered out for the child.
    const own = new Set(catalog.tools(agent).map(({ name }) => name));
    const seesLess = gates.get(parent)?.applied.names.some((name) => !own.has(name));
    const layout = seesLess ? { ...inherited, description: describe(agent, inherited, groups) } : inherited;
    store.save(agent.session.id, layout);
    return layout;
  };

  /** The agent's gate, caught up with the registry. Only a group never seen before can change its layout. */
  const gateOf = (agent: Agent): AgentGate => {
    const tools = catalog.tools(agent);
    const existing = gates.get(agent);
    if (existing?.catalog === tools) return existing;
    const groups = regroup(agent, tools);
    const gate = existing ?? { layout: firstLayout(agent, groups), groups, applied: { hidden: [], names: [] } };
    gates.set(agent, Object.assign(gate, { catalog: tools, groups }));
    const { known, parked, kept } = gate.layout;
    const fresh = [...groups.keys()].filter((group) => !known.includes(group));
    if (!fresh.length) return gate;
    const toPark = fresh.filter(isParkedByDefault(config, groups));
    const popular = config.parked === 'auto' && toPark.length ? usage.popular(agent, !known.length) : [];
    const toKeep = toPark.flatMap((group) => groups.get(group) ?? []).filter(({ name }) => popular.includes(name));
    settle(agent, gate, {
      known: [...known, ...fresh],
      parked: [...parked, ...toPark],
      kept: [...kept, ...toKeep.map(({ name }) => name)],
    });
    return gate;
  };

  const hideParked = (agent: Agent) => {
    const gate = gateOf(agent);
    const { layout, groups, applied } = gate;
    if (applied.layout !== layout || applied.groups !== groups) {
      if ((applied.layout?.description ?? '') !== layout.description) {
        catalog.setGateTool(agent, layout.description ? gateTool(layout.description) : undefined);
      }
      const hidden = hiddenTools(layout, groups);
      gate.applied = { layout, groups, hidden, names: hidden.map(({ name }) => name) };
    }
    catalog.hide(agent, gate.applied.names);
  };

  const redescribe = (agent: Agent) => {
    catalog.forget(agent);
    const gate = gateOf(agent);
    if (!gate.layout.description) return;
    gate.layout = { ...gate.layout, description: describe(agent, gate.layout, gate.groups) };
    store.save(agent.session.id, gate.layout);
  };

  const api: Gate = {
    hidden: (agent) => gates.get(agent)?.applied.hidden ?? [],
    status(agent) {
      const { layout, groups } = gateOf(agent);
      const rows = [...groups].map(([group, tools]): GroupStatus => {
        const state = layout.parked.includes(group) ? 'parked' : 'mounted';
        const kept = tools.filter(({ name }) => layout.kept.includes(name)).length;
        return { group, tools: tools.length, characters: sizeOf(tools), state, kept };
      });
      const cost = layout.description ? sizeOf([gateTool(layout.description)]) : 0;
      return { groups: rows, charactersSaved: sizeOf(hiddenTools(layout, groups)) - cost };
    },
    move(agent, action, named) {
      const gate = gateOf(agent);
      const unknown = named.find((group) => !gate.groups.has(group));
      if (unknown !== undefined) {
        throw new Error(`Unknown group "${unknown}". Nearest: ${nearestNames(unknown, gate.groups.keys())}.`);
      }
      const groups = named.length ? named : [...gate.groups.keys()];
      if (!groups.length) return `There is no group to ${action}.`;
      settle(agent, gate, { ...gate.layout, ...moveGroups(gate.layout, gate.groups, action, groups) });
      return `${action === 'park' ? 'Parked' : 'Mounted'} from the next step: ${groups.join(', ')}.`;
    },
  };

  const guidanceFor = installSections(feature, config, (agent) => gates.get(agent)?.applied);
  const gateTool = installGateTool(feature, api, guidanceFor, shared);

  // dsh builds the next tool table straight after these two events.
  feature.onSession(['turn/start', 'step/end'], (agent) => {
    // Until its first request a session can change presets, which dsh does not announce.
    if (gates.has(agent) && !agent.session.requestHeader()) redescribe(agent);
    try {
      hideParked(agent);
    } catch (error) {
      if (!isShuttingDown(error)) throw error;
    }
  });
  feature.watchResponses('outer', (agent) => void catalog.hide(agent, []));

  feature.on('tools/result', (exec, result) => {
    const gate = gates.get(exec.agent);
    if (!gate?.layout.parked.length || !exec.agent || config.parked !== 'auto') return;
    if (result.isError || isEarlyCall(exec) || exec.name === GATE_TOOL) return;
    const definition = groupTools([exec], patterns).size && catalog.definition(exec.agent, exec.name);
    if (definition) usage.count(exec.agent, exec.name, () => sizeOf([definition]));
  });
  feature.onSession(['turn/end'], usage.save);

  feature.on('agent/disposed', ({ agent }) => void gates.delete(agent));
  feature.onStop(() => {
    for (const agent of gates.keys() as Iterable<Agent>) {
      catalog.hide(agent, []);
      catalog.setGateTool(agent, undefined);
    }
    gates.clear();
  });

  // After a config reload, a response that is already streaming may call `tool_gate`.
  for (const agent of ctx.agents.list()) {
    if (!agent.session.requestHeader()?.tools?.some(({ name }) => name === GATE_TOOL)) continue;
    hideParked(agent);
    catalog.hide(agent, []);
  }
  return api;
}
