/** The report as one HTML page that loads nothing and runs no script. */
import { largest } from '../../../rules/numbers.ts';
import { repairName } from '../../../rules/repairs/labels.ts';
import { bar, savedOverTime, stackedBar } from './charts.ts';
import { html, type Markup } from './markup.ts';
import { STYLE } from './style.ts';
import type { Report } from './summary.ts';
import { partsOf, spentMs, type Wording } from './wording.ts';

const TOOLS_SHOWN = 15;

type Section = (report: Report, wording: Wording) => Markup | Markup[];
type Cell = string | Markup;

export function reportPage(report: Report, wording: Wording): string {
  const { say, locale } = wording;
  const title = say('What Slipstream did for you', 'Slipstream 为你做了什么');
  const period = [`${report.since} – ${report.until}`, wording.turns(report.turns), wording.steps(report.steps)];
  const sections = report.steps
    ? [tiles, advice, overTime, timeSpent, balance, repairs, tokens, tools, method]
    : [() => html`<section><p>${wording.nothingYet(report)}</p></section>`];
  return html`<!doctype html>
<html lang="${locale}">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width,initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${title}</title>
<style>${STYLE}</style>
</head>
<body><main>
<header><h1>${title}</h1><p>${period.join(' · ')}</p></header>
${sections.flatMap((section: Section) => section(report, wording))}
</main></body>
</html>
`.source;
}

const card = (kind: string, title: string, content: Markup) =>
  html`<section class="${kind}"><h2>${title}</h2>${content}</section>\n`;
const note = (text: string) => html`<p class="note">${text}</p>`;
const meter = (content: Markup | '') => html`<td class="meter">${content}</td>`;

/** A cell that is text is wrapped here. One that is markup brings its own `td`. */
function row(heading: Cell, ...cells: Cell[]): Markup {
  const wrapped = cells.map((cell) => (typeof cell === 'string' ? html`<td>${cell}</td>` : cell));
  return html`<tr><th scope="row">${heading}</th>${wrapped}</tr>`;
}

const head = (cells: readonly Cell[]) =>
  html`<thead><tr>${cells.map((cell) => (typeof cell === 'string' ? html`<th scope="col">${cell}</th>` : cell))}</tr></thead>`;

/** Gains and costs on one scale, and what is left. */
function balanceTable(rows: [string, number][], net: [string, number], format: (amount: number) => string): Markup {
  const most = largest(rows.map(([, amount]) => Math.abs(amount)));
  const body = rows.map(([label, amount]) =>
    row(label, meter(bar(amount, most, amount < 0 ? 'cost' : 'gain')), format(amount || 0)),
  );
  return html`<table><tbody>${body}</tbody><tfoot>${row(net[0], meter(''), format(net[1]))}</tfoot></table>`;
}

const tiles: Section = (report, { say, duration, percent, roughly, count, turns }) => {
  const { savedMs, tokens, rescuedTurns } = report;
  const tile = (title: string, amount: number, figure: string, remark: string) =>
    card(
      'tile',
      title,
      html`<strong class="${amount < 0 ? 'cost' : amount ? 'gain' : ''}">${figure}</strong><p>${remark}</p>`,
    );
  const ofTime = percent(Math.abs(savedMs), spentMs(report) + savedMs);
  const ofTokens = percent(Math.abs(tokens.net), tokens.sent + tokens.net);
  return [
    tile(
      say('Time saved, net', '净节省时间'),
      savedMs,
      duration(savedMs),
      savedMs < 0
        ? say(`${ofTime} more waiting than stock dsh`, `比原版 dsh 多等 ${ofTime}`)
        : say(`${ofTime} less waiting than stock dsh`, `比原版 dsh 少等 ${ofTime}`),
    ),
    tile(
      say('Turns rescued', '挽回的轮次'),
      rescuedTurns,
      count(rescuedTurns),
      say(`of ${turns(report.turns)} in all`, `共 ${turns(report.turns)}`),
    ),
    tile(
      say('Tokens kept out, net', '净少发的 token'),
      tokens.net,
      roughly(tokens.net),
      tokens.net < 0
        ? say(`${ofTokens} more than stock dsh sends`, `比原版 dsh 多发 ${ofTokens}`)
        : say(`${ofTokens} fewer than stock dsh sends`, `比原版 dsh 少发 ${ofTokens}`),
    ),
  ];
};

const advice: Section = (report, wording) => {
  const chosen = report.advice && wording.advice(report.advice);
  const content = chosen ? html`<code>${chosen.action}</code><p>${chosen.why}</p>` : html`<p>${wording.noAdvice}</p>`;
  return card('advice', wording.say('What would gain most', '最值得做的一件事'), content);
};

const overTime: Section = (report, wording) => {
  const { title, chart } = savedOverTime(report, wording);
  return card('', title, chart);
};

const timeSpent: Section = (report, { say, labels, duration, percent }) => {
  const parts = partsOf(report.spent);
  const all = spentMs(report);
  const rows = parts.map(([part, ms]) =>
    row(html`<i class="${part}"></i>${labels[part]}`, percent(ms, all), duration(ms)),
  );
  const total = row(say('In all', '合计'), '', duration(all));
  return card(
    'half',
    say('Where the time went', '时间花在哪里'),
    html`${stackedBar(parts)}<table><tbody>${rows}</tbody><tfoot>${total}</tfoot></table>${note(say('Time spent waiting for you is left out.', '不含等待你操作的时间。'))}`,
  );
};

const balance: Section = ({ gains, costs, savedMs }, { say, labels, duration }) => {
  const rows = [
    ...partsOf(gains).map(([part, ms]): [string, number] => [labels[part], ms]),
    ...partsOf(costs).map(([part, ms]): [string, number] => [labels[part], -ms]),
  ];
  const title = say('What was saved, and what it cost', '节省与代价');
  return card('half', title, balanceTable(rows, [say('Net', '净值'), savedMs], duration));
};

const repairs: Section = (report, { say, count }) => {
  const columns = [say('Kind', '类型'), say('Repairs', '修复'), say('Rescued', '挽回'), say('Gave up', '放弃')];
  const rows = report.repairs.map(({ kind, times, rescuedTurns, gaveUp }) =>
    row(repairName(kind, say), ...[times, rescuedTurns, gaveUp].map((amount) => (amount ? count(amount) : '–'))),
  );
  const meaning = say(
    'A turn is rescued when it ended normally after a fault at which stock dsh stops or hangs.',
    '“挽回”指遇到会让原版 dsh 停止或卡住的故障后，这一轮仍正常结束。',
  );
  return card(
    'half',
    say('Broken responses', '出错的回复'),
    rows.length
      ? html`<table>${head(columns)}<tbody>${rows}</tbody></table>${note(meaning)}`
      : html`<p>${say('No response needed a repair.', '没有需要修复的回复。')}</p>`,
  );
};

const tokens: Section = ({ tokens: { keptOut, gateCost, net } }, { say, roughly }) => {
  const rows: [string, number][] = [
    [say('parked tool definitions', '已收起的工具定义'), keptOut],
    [say('what the gate cost', 'tool_gate 的开销'), -gateCost],
  ];
  const meaning = say(
    'Estimated at four characters a token, over all requests. Most would have been cache hits, which cost less.',
    '按每 token 四个字符估算，累计所有请求。其中多数本会命中缓存，价格较低。',
  );
  return card(
    'half',
    say('Tokens kept out of requests', '请求中少发的 token'),
    keptOut || gateCost
      ? html`${balanceTable(rows, [say('Net', '净值'), net], roughly)}${note(meaning)}`
      : html`<p>${say('No tool was parked.', '没有收起任何工具。')}</p>`,
  );
};

const tools: Section = (report, { say, toolColumns, toolName, count, duration }) => {
  if (!report.tools.length) return [];
  const hasGuesses = report.tools.some(({ hits, wasted }) => hits + wasted);
  const shown = report.tools.filter(({ hits, wasted }, rank) => rank < TOOLS_SHOWN || hits + wasted);
  const most = largest(shown.map(({ waitedMs }) => waitedMs));
  const rows = shown.map(({ name, calls, waitedMs, hits, wasted }) =>
    row(
      html`<code>${toolName(name)}</code>`,
      count(calls),
      duration(waitedMs),
      meter(bar(waitedMs, most, 'toolsMs')),
      ...(hasGuesses ? [hits, wasted] : []).map((amount) => (hits + wasted ? count(amount) : '–')),
    ),
  );
  const columns = [...toolColumns.slice(0, 3), meter(''), ...(hasGuesses ? toolColumns.slice(3) : [])];
  const left = report.tools.length - shown.length;
  const notes = [
    hasGuesses ? say('Hits and waste count calls made on a guess. ', '命中和浪费指猜测发出的调用。') : '',
    left ? say(`${count(left)} more in report --json.`, `另有 ${count(left)} 个工具，见 report --json。`) : '',
  ];
  const table = html`<table>${head(columns)}<tbody>${rows}</tbody></table>${note(notes.join(''))}`;
  return card('tools', say('Tools, by time waited', '各工具的等待时间'), table);
};

const method: Section = (_report, { say }) =>
  html`<footer>${say(
    'Time saved is an estimate of what stock dsh would have waited on top, less what the plugin itself cost. A stopped step, a server that queues and a result that nobody used save nothing. The ledger holds counts, times and tool names, and no conversation text.',
    '节省的时间是估算值：原版 dsh 需要多等的时间，减去插件自身的代价。被停止的步骤、排队处理的服务器和无人使用的结果都不计入节省。记录中只有次数、时间和工具名，没有对话内容。',
  )}</footer>`;
