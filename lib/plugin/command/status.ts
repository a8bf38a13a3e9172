/** The text of `/slipstream`. Its first line is all that shows until the user opens it. */

import { counted, type Say } from '../../rules/language.ts';
import { sum } from '../../rules/numbers.ts';
import { repairName } from '../../rules/repairs/labels.ts';
import { SWITCHED_OFF } from '../runtime/feature.ts';
import { type Advice, adviceOn } from './advice.ts';
import { featureName } from './feature-names.ts';
import type { Reader } from './scan.ts';
import type { Status, Treatment } from './status-facts.ts';
import { closedRow, wrap } from './text.ts';

const BAR_WIDTH = 40;
const STEPS_SHOWN = 6;

const seconds = (ms: number) => `${(ms / 1000).toFixed(1)} s`;

export function formatStatus(status: Status, reader: Reader): string {
  const { say } = reader;
  const advice = adviceOn(status, reader);
  const details = [
    ...featureLines(status, say),
    ...policyLines(status, say),
    ...toolLines(status, say),
    ...deedLines(status, say),
  ];
  return [
    headline(status, advice, say),
    ...advice.flatMap(({ lines }) => lines),
    ...details.flatMap(wrap),
    ...stepLines(status, say),
  ].join('\n');
}

/** Why a feature is off. A fault's own message stays as it was thrown. */
export function reasonInWords(reason: string, say: Say): string {
  const chinese = reason
    .replace(SWITCHED_OFF, '已在配置中关闭')
    .replace(/^stopped after a fault: /, '因故障停止：')
    .replace(/^this dsh has no /, '此版本的 dsh 没有 ');
  return say(reason, chinese);
}

function headline({ totals, gate }: Status, advice: Advice[], say: Say): string {
  const savedMs = totals?.savedMs ?? 0;
  const amount = seconds(Math.abs(savedMs));
  const saved = savedMs > -50 ? say(`Saved ${amount}`, `已节省 ${amount}`) : say(`Lost ${amount}`, `多用了 ${amount}`);
  const characters = gate?.charactersSaved ?? 0;
  const parked =
    characters > 0 ? [say(`${counted(characters, 'character')} parked`, `已收起 ${characters} 个字符`)] : [];
  const [first] = advice;
  if (!first) return closedRow(saved, say('nothing to do', '无需操作'), parked);
  const next = first.next ? say(`next: ${first.next}`, `下一步：${first.next}`) : say('see below', '详见下文');
  return first.problem ? closedRow(first.problem, next, [saved]) : closedRow(saved, next, parked);
}

function featureLines({ features }: Status, say: Say): string[] {
  const entries = [...features].flatMap(([name, reason]) =>
    name === 'core' && !reason ? [] : [[featureName(say, name), reason] as const],
  );
  const on = entries.flatMap(([name, reason]) => (reason ? [] : name)).join(', ');
  return [
    ...entries.flatMap(([name, reason]) =>
      reason ? say(`Off: ${name}, `, `已关闭：${name}，`) + reasonInWords(reason, say) : [],
    ),
    say(`On: ${on}`, `已开启：${on}`),
  ];
}

function policyLines({ policy }: Status, say: Say): string[] {
  if (!policy) return [];
  const owners = policy.owners.join(', ');
  const effects = [
    ...(policy.listedOnly
      ? [say('only the tools that you listed or trusted overlap', '只有你列出或信任的工具会并行')]
      : []),
    say('a write overlaps nothing', '写操作不与其他调用并行'),
    ...(policy.allowsEarlyStarts ? [] : [say('nothing starts early', '不提前启动任何调用')]),
  ];
  return [
    say(`Other policy: ${owners}.`, `其他策略：${owners}。`),
    say(`  So ${effects.join('; ')}.`, `  因此${effects.join('； ')}。`),
  ];
}

function toolLines({ servers, treatmentOf, gate, limits }: Status, say: Say): string[] {
  const tools = servers.flatMap((server) => server.tools);
  const treated = (wanted: Treatment) => tools.filter((tool) => treatmentOf(tool) === wanted).length;
  const [trusted, declared] = [treated('trusted'), treated('declared')];
  const readOnly = say(
    `MCP tools: ${trusted + declared} of ${tools.length} read-only (${trusted} trusted, ${declared} overlapping on their server's word).`,
    `MCP 工具：${tools.length} 个中有 ${trusted + declared} 个只读（已信任 ${trusted} 个，凭服务器声明并行 ${declared} 个）。`,
  );
  const parked = gate?.groups.flatMap(({ group, state }) => (state === 'parked' ? group : [])).join(', ');
  const lowered = limits.map(({ server, atOnce, until, serviceMs }) => {
    const why =
      serviceMs === undefined ? say('it refused more', '它拒绝了更多并发') : say('it queues them', '它会让调用排队');
    const day = new Date(until).toLocaleDateString('sv');
    return say(
      `Limit: ${server} gets ${counted(atOnce, 'call')} at once until ${day}, as ${why}.`,
      `限制：${server} 在 ${day} 之前每次只接收 ${atOnce} 个调用，因为${why}。`,
    );
  });
  return [
    ...(tools.length ? [readOnly] : []),
    ...lowered,
    ...(parked ? [say(`Parked groups: ${parked}.`, `已收起的分组：${parked}。`)] : []),
  ];
}

function deedLines({ tally, prefetch, connection }: Status, say: Say): string[] {
  const { guesses, hits, gaveUp } = tally;
  const repairs = [...tally.repairs].map(([rule, times]) => `${repairName(rule, say)} ×${times}`).join(', ');
  const giveUps = gaveUp ? say(` Gave up ${counted(gaveUp, 'time')}.`, `放弃 ${gaveUp} 次。`) : '';
  const guessed = say(
    `Guesses: ${guesses}, hits ${hits}, wasted ${guesses - hits}.`,
    `猜测：${guesses} 次，命中 ${hits} 次，浪费 ${guesses - hits} 次。`,
  );
  return [
    say(`Repairs: ${repairs || 'none'}.`, `修复：${repairs || '无'}。`) + giveUps,
    ...connection,
    ...(guesses || prefetch.length ? [guessed] : []),
    ...prefetch.map((line) => `  ${line}`),
  ];
}

function stepLines({ totals }: Status, say: Say): string[] {
  const steps = totals?.lastTurn ?? [];
  if (!steps.length) return [say('No step has been measured yet.', '还没有测量过任何步骤。')];
  const rows = steps.slice(-STEPS_SHOWN).map((step) => ({
    ...step,
    parts: [step.llmDurationMs, step.toolsDurationMs, step.hiddenByOverlapMs + step.hiddenByRunAheadMs],
  }));
  const longest = Math.max(...rows.map(({ parts }) => sum(parts)), 1);
  const which = steps.length > rows.length ? say(`, last ${rows.length} steps`, `的最后 ${rows.length} 步`) : '';
  return [
    say(
      `Last turn${which} (= model, # tools, . tool time hidden):`,
      `上一轮${which}（= 模型，# 工具，. 被隐藏的工具时间）：`,
    ),
    ...rows.map(({ step, parts, lostPrefix }) => {
      const bar = parts.map((ms, part) => '=#.'.charAt(part).repeat(Math.round((ms / longest) * BAR_WIDTH))).join('');
      const cache = lostPrefix ? say('  cached prefix lost', '  前缀缓存失效') : '';
      return `${String(step).padStart(4)} ${bar.padEnd(BAR_WIDTH + 1)} ${parts.map(seconds).join(' / ')}${cache}`;
    }),
  ];
}
