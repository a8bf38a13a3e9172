/** `groups`, `park` and `mount`: the gate, in the user's words and language. */
import { counted, type Say } from '../../rules/language.ts';
import { nearestNames } from '../../rules/suggest.ts';
import type { Gate } from '../features/gate/types.ts';
import type { Agent } from '../host/types.ts';
import { reasonInWords } from './status.ts';
import type { Parts } from './status-facts.ts';

export function listGroups(agent: Agent, parts: Parts, say: Say): string {
  const lines = activeGate(parts, say)
    .status(agent)
    .groups.map(({ group, state, tools, characters, kept }) => {
      const shown = kept ? say(` (${kept} still shown, as often used)`, `（${kept} 个常用工具仍然显示）`) : '';
      return (
        say(
          `${group}: ${state}, ${counted(tools, 'tool')}, ${counted(characters, 'character')}`,
          `${group}：${state === 'parked' ? '已收起' : '已挂载'}，${tools} 个工具，${characters} 个字符`,
        ) + shown
      );
    });
  return lines.join('\n') || say('There are no groups.', '没有分组。');
}

export function moveGroups(agent: Agent, action: 'park' | 'mount', named: string[], parts: Parts, say: Say): string {
  const gate = activeGate(parts, say);
  const known = gate.status(agent).groups.map(({ group }) => group);
  const unknown = named.find((group) => !known.includes(group));
  if (unknown !== undefined) {
    const nearest = nearestNames(unknown, known);
    throw new Error(
      say(`Unknown group "${unknown}". Nearest: ${nearest}.`, `没有分组 "${unknown}"。最接近的：${nearest}。`),
    );
  }
  if (!known.length) return say(`There is no group to ${action}.`, '没有分组。');
  const stateBefore = new Map(gate.status(agent).groups.map(({ group, state }) => [group, state]));
  gate.move(agent, action, named);
  const moved = gate
    .status(agent)
    .groups.filter(({ group, state }) => named.includes(group) || state !== stateBefore.get(group));
  const groups = moved.map(({ group }) => group).join(', ') || say('no further group', '没有其他分组');
  return [
    action === 'park'
      ? say(`Parked for this chat, from the next step: ${groups}.`, `已在本次对话中收起，下一步起生效：${groups}。`)
      : say(`Mounted for this chat, from the next step: ${groups}.`, `已在本次对话中挂载，下一步起生效：${groups}。`),
    say('For every chat, set gate.parked in the config.', '要对所有对话生效，请在配置中设置 gate.parked。'),
  ].join('\n');
}

function activeGate({ gate, features }: Parts, say: Say): Gate {
  const reason = reasonInWords(features.states.get('gate') ?? '', say);
  if (!gate || reason) throw new Error(say(`The gate is off: ${reason}.`, `工具收起功能已关闭：${reason}。`));
  return gate;
}
