/** The words and number formats that the report's text and page share. */
import { counted, type Say } from '../../../rules/language.ts';
import { sum } from '../../../rules/numbers.ts';
import { OTHER_NAMES } from '../../../state/ledger.ts';
import { type Advice, describeAdvice } from './advice.ts';
import type { Report } from './summary.ts';

export type Wording = ReturnType<typeof createWording>;
export type Part = keyof (Report['spent'] & Report['gains'] & Report['costs']);

export const spentMs = ({ spent }: Report) => sum(Object.values(spent));
export const partsOf = <Key extends Part>(times: Record<Key, number>) => Object.entries(times) as [Key, number][];

/** `prefix` is how the reader runs our commands. */
export function createWording(say: Say, prefix: string) {
  const locale = say('en-US', 'zh-CN');
  const [hour, minute, second] = [say('h', '小时'), say('min', '分'), say('s', '秒')];
  const compact = new Intl.NumberFormat(locale, { notation: 'compact', maximumSignificantDigits: 3 });
  const labels: Record<Part, string> = {
    firstTokenMs: say('first token', '等待首个 token'),
    generationMs: say('generation', '生成'),
    toolsMs: say('tools', '工具'),
    retriesMs: say('retries', '重试'),
    otherMs: say('dsh itself', 'dsh 自身'),
    overlapMs: say('overlap', '并行'),
    earlyStartMs: say('early starts', '提前启动'),
    guessMs: say('guesses', '猜测'),
    connectionMs: say('connection', '连接'),
    findMs: say('find requests', 'find 请求'),
    longerCallsMs: say('longer tool_gate calls', '更长的 tool_gate 调用'),
    rerunsMs: say('reruns', '重发'),
  };

  function duration(ms: number): string {
    if (ms < 0) return `−${duration(-ms)}`;
    const seconds = Math.round(ms / 1000);
    const minutes = Math.round(ms / 60_000);
    const both = (amount: number, large: string, small: string) =>
      `${Math.floor(amount / 60)} ${large}${amount % 60 ? ` ${amount % 60} ${small}` : ''}`;
    if (seconds >= 3600) return both(minutes, hour, minute);
    if (seconds >= 60) return both(seconds, minute, second);
    return ms && ms < 100 ? `${Math.round(ms)} ${say('ms', '毫秒')}` : `${Number((ms / 1000).toFixed(1))} ${second}`;
  }

  /** A name may come from any server or plugin, and must not steer a terminal or turn the text around. */
  const toolName = (name: string) =>
    name === OTHER_NAMES ? say('(others)', '（其他）') : name.replace(/\p{C}/gu, '�');

  return {
    say,
    locale,
    labels,
    duration,
    toolName,
    advice: (chosen: Advice) => describeAdvice(chosen, { say, prefix, duration, toolName }),
    count: new Intl.NumberFormat(locale).format,
    roughly: (amount: number) => compact.format(amount).replace('-', '−'),
    percent: (part: number, whole: number) => `${Math.round((100 * part) / (whole || 1))}%`,
    turns: (amount: number) => say(counted(amount, 'turn'), `${amount} 轮`),
    steps: (amount: number) => say(counted(amount, 'step'), `${amount} 步`),
    toolColumns: [
      say('Tool', '工具'),
      say('Calls', '调用'),
      say('Waited', '等待'),
      say('Hits', '命中'),
      say('Wasted', '浪费'),
    ],
    nothingYet: ({ since }: Report) =>
      say(
        `Nothing recorded since ${since}. Figures appear after a turn with the plugin on.`,
        `${since} 以来没有记录。启用插件并完成一轮对话后即有数据。`,
      ),
    noAdvice: say('No change would have saved a second or more.', '没有哪项改动能再节省一秒以上。'),
  };
}
