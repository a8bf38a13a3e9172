/** `groups`, `park` and `mount`: the gate, in the user's words and language. */
import { counted, type Say } from '../../rules/language.ts';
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
  return [
    say('This is for this chat only. ', '仅限本次对话。') + activeGate(parts, say).move(agent, action, named),
    say('For every chat, set gate.parked in the config.', '要对所有对话生效，请在配置中设置 gate.parked。'),
  ].join('\n');
}

function activeGate({ gate, features }: Parts, say: Say): Gate {
  const reason = reasonInWords(features.states.get('gate') ?? '', say);
  if (!gate || reason) throw new Error(say(`The gate is off: ${reason}.`, `工具收起功能已关闭：${reason}。`));
  return gate;
}
