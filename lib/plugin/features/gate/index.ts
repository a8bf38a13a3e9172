/** The tool gate: parked tools leave the request, stay callable, and are listed by one small tool, `tool_gate`. */
import { gateTool, hiddenTools } from '../../../../mod.ts';
import { nearestNames } from '../../../rules/suggest.ts';
import type { GateConfig } from '../../config.ts';
import type { Feature } from '../../runtime/feature.ts';
import type { Shared } from '../../runtime/shared.ts';
import { createAgentLayouts } from './agent-layouts.ts';
import { installAnnouncements } from './announcements.ts';
import { installDirectCalls } from './direct-calls.ts';
import { isBuiltInExtras, sizeOf } from './groups.ts';
import { installHiding } from './hiding.ts';
import { installSections } from './sections.ts';
import { installGateTool } from './tool.ts';
import type { Gate, GatedOf, GroupStatus } from './types.ts';
import { installUsage } from './usage.ts';

export function installGate(feature: Feature, config: GateConfig, shared: Shared): Gate {
  const { say } = shared;
  const gatedOf: GatedOf = (agent) => hiding.gatedOf(agent);
  const layouts = createAgentLayouts(feature, config, shared, installUsage(feature, config, gatedOf));
  const hiding = installHiding(feature, shared, layouts, (description) => defineGateTool(description));

  const gate: Gate = {
    status(agent) {
      if (hiding.isBarred(agent)) return { groups: [], charactersSaved: 0 };
      const { layout, groups } = layouts.update(agent);
      const rows = [...groups].map(([group, tools]): GroupStatus => {
        const state = layout.parked.includes(group) ? 'parked' : 'mounted';
        const kept = tools.filter(({ name }) => layout.kept.includes(name)).length;
        return { group, tools: tools.length, characters: sizeOf(tools), state, kept };
      });
      const cost = layout.description ? sizeOf([gateTool(layout.description)]) : 0;
      return { groups: rows, charactersSaved: sizeOf(hiddenTools(layout, groups)) - cost };
    },
    move(agent, action, named, speak = say) {
      if (hiding.isBarred(agent)) {
        throw new Error(
          speak('Nothing is parked: a tool guard refuses tool_gate.', '工具守卫拒绝了 tool_gate，因此不收起任何工具。'),
        );
      }
      const current = layouts.update(agent);
      const all = [...current.groups.keys()];
      const unknown = named.find((group) => !all.includes(group));
      if (unknown !== undefined) {
        const nearest = nearestNames(unknown, all);
        throw new Error(
          speak(`Unknown group "${unknown}". Nearest: ${nearest}.`, `没有分组“${unknown}”。最接近的是：${nearest}。`),
        );
      }
      const movesUnnamed = (group: string) =>
        !isBuiltInExtras(config, group, current.groups) || current.layout.parked.includes(group);
      const groups = named.length ? named : all.filter(movesUnnamed);
      if (!groups.length) return speak(`There is no group to ${action}.`, '没有可操作的分组。');
      layouts.move(agent, action, groups);
      const list = groups.join(', ');
      return action === 'park'
        ? speak(`Parked from the next step: ${list}.`, `从下一步起收起：${list}。`)
        : speak(`Mounted from the next step: ${list}.`, `从下一步起显示：${list}。`);
    },
  };

  const guidanceFor = installSections(feature, config, gatedOf);
  const defineGateTool = installGateTool(feature, shared, { gate, hiding, layouts, guidanceFor });
  installDirectCalls(feature, gatedOf);
  installAnnouncements(feature, shared, gatedOf);
  return gate;
}
