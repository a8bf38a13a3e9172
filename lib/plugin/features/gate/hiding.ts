/**
 * Hides an agent's parked tools for just as long as dsh takes to build a request's table of tools, and gives the agent
 * its `tool_gate`. At every other time the registry is as in stock, so the model and other plugins can call any tool.
 */
import { hiddenTools } from '../../../../mod.ts';
import { GATE_TOOL } from '../../../rules/calls.ts';
import { afterThisStep, beforeEachTable, guardsRefuse } from '../../host/tool-table.ts';
import type { Agent, Definition } from '../../host/types.ts';
import { hasGuards, isShuttingDown } from '../../host/versions.ts';
import type { Feature } from '../../runtime/feature.ts';
import type { Shared } from '../../runtime/shared.ts';
import type { AgentLayout, AgentLayouts } from './agent-layouts.ts';
import type { Briefing, Gated, GatedOf, Table } from './types.ts';

const PROBE = { name: GATE_TOOL, arguments: { action: 'find', query: 'tools' } };

interface Watched {
  /** Undefined if the loop has no hook for us, and the session's events stand in for one. */
  unhook?: () => void;
  gated?: Gated;
  /** Guards may count calls, so they are asked about `tool_gate` once, and again only after one has refused it. */
  guards?: 'allow' | 'refuse';
  isInStep?: boolean;
}

export interface Hiding {
  gatedOf: GatedOf;
  /** Whether a guard refuses `tool_gate`, so that nothing is parked. */
  isBarred(agent: Agent): boolean;
  askGuardsAgain(agent: Agent): void;
}

export function installHiding(
  feature: Feature,
  { catalog }: Shared,
  layouts: AgentLayouts,
  defineGateTool: (description: string) => Definition,
): Hiding {
  const { ctx } = feature;
  const watched = new Map<Agent | undefined, Watched>();

  const hideParked = (agent: Agent, state: Watched) => {
    const current = layouts.update(agent);
    if (current.layout.description && !state.guards && hasGuards(ctx, agent)) {
      state.guards = guardsRefuse(ctx, agent, PROBE) ? 'refuse' : 'allow';
    }
    const description = state.guards === 'refuse' ? '' : current.layout.description;
    if (description !== (state.gated?.table.layout.description ?? '')) {
      catalog.setGateTool(agent, description ? defineGateTool(description) : undefined);
    }
    state.gated = description ? nextStep(state.gated, current) : undefined;
    if (state.gated) catalog.hide(agent, [...state.gated.table.parkedByName.keys()]);
    state.isInStep = true;
  };

  const beforeTable = feature.guard((agent: Agent, state: Watched) => {
    try {
      hideParked(agent, state);
    } catch (error) {
      if (!isShuttingDown(error)) throw error;
    }
  });

  const watch = (agent: Agent): Watched => {
    const state = watched.get(agent) ?? {};
    if (!watched.has(agent)) state.unhook = beforeEachTable(agent, () => beforeTable(agent, state));
    watched.set(agent, state);
    return state;
  };

  // After a config reload, agents are already in the middle of a turn.
  for (const agent of ctx.agents.list()) watch(agent);
  feature.onSession(['turn/start'], layouts.refreshIfUnsent);
  feature.onSession(['turn/start', 'step/end'], (agent) => {
    const state = watch(agent);
    state.isInStep = false;
    if (!state.unhook) beforeTable(agent, state);
  });

  // The table is complete when this waterfall starts.
  feature.around('system-prompt/assemble', 'outer', (_assembly, { agent }, next) => {
    if (agent) catalog.hide(agent, []);
    return next();
  });
  feature.onSession(['step/start'], (agent) => catalog.hide(agent, []));
  feature.onSession(['turn/end'], (agent) => {
    watch(agent).isInStep = false;
    catalog.hide(agent, []);
  });
  feature.onSession(['compaction/summary'], (agent) => {
    const { gated } = watch(agent);
    if (gated) gated.briefing = newBriefing();
  });

  feature.on('agent/disposed', ({ agent }) => void watched.delete(agent));
  feature.onStop(() => {
    for (const [agent, { unhook, gated, isInStep }] of watched as Map<Agent, Watched>) {
      unhook?.();
      catalog.hide(agent, []);
      const removeGateTool = () => catalog.setGateTool(agent, undefined);
      // The response on its way may call `tool_gate`, and newer dsh runs only the very definition that it listed.
      if (gated && isInStep) afterThisStep(agent, removeGateTool);
      else removeGateTool();
    }
  });

  return {
    gatedOf: (agent) => watched.get(agent)?.gated,
    isBarred: (agent) => watched.get(agent)?.guards === 'refuse',
    askGuardsAgain(agent) {
      watch(agent).guards = undefined;
    },
  };
}

function nextStep(previous: Gated | undefined, current: AgentLayout): Gated {
  const briefing = previous?.briefing ?? newBriefing();
  for (const name of briefing.sentSchemas) briefing.seenSchemas.add(name);
  briefing.sentSchemas.clear();
  const isUnchanged = previous?.table.layout === current.layout && previous.table.groups === current.groups;
  return { briefing, table: isUnchanged ? previous.table : tableOf(current) };
}

function tableOf({ layout, groups, tools }: AgentLayout): Table {
  const parked = hiddenTools(layout, groups);
  return { layout, groups, tools, parked, parkedByName: new Map(parked.map((tool) => [tool.name, tool])) };
}

function newBriefing(): Briefing {
  return { seenSchemas: new Set(), sentSchemas: new Set(), announced: new Set() };
}
