/** The report as text, sized for the chat's box, which shows only the first line while it is closed. */
import { repairName } from '../../../rules/repairs/labels.ts';
import { closedRow, widthOf } from '../text.ts';
import type { Report } from './summary.ts';
import { type Part, partsOf, spentMs, type Wording } from './wording.ts';

const WIDTH = 90;
const HEIGHT = 15;
const LABEL_WIDTH = 9;
const NAME_WIDTH = 42;
const COLUMN_WIDTHS = [11, 17, 10, 10];
const LEAST_TOOLS = 2;

const padding = (text: string, width: number) => ' '.repeat(Math.max(0, width - widthOf(text)));

export function reportText(report: Report, wording: Wording): string {
  if (!report.steps) return wording.nothingYet(report);
  const { say, duration, roughly, labels, percent } = wording;
  const { savedMs, tokens, rescuedTurns, since } = report;
  const times = (parts: [Part, number][]) => parts.map(([part, ms]) => `${labels[part]} ${duration(ms)}`);
  const byKind = (count: 'rescuedTurns' | 'gaveUp', repairs = report.repairs) =>
    repairs.flatMap((repair) => (repair[count] ? `${repairName(repair.kind, say)} ×${repair[count]}` : []));
  const mended = report.repairs.filter(({ times, rescuedTurns }) => times && !rescuedTurns);
  const advice = report.advice && wording.advice(report.advice);

  const saving =
    savedMs < 0
      ? say(`cost ${duration(-savedMs)} net`, `净多花 ${duration(-savedMs)}`)
      : say(`saved ${duration(savedMs)} net`, `净节省 ${duration(savedMs)}`);
  const otherGains = [
    ...(rescuedTurns ? [say(`${wording.turns(rescuedTurns)} rescued`, `挽回 ${rescuedTurns} 轮`)] : []),
    ...(tokens.net > 0 ? [say(`${roughly(tokens.net)} tokens kept out`, `少发 ${roughly(tokens.net)} token`)] : []),
  ];
  const lines = [
    closedRow(say(`Since ${since}: `, `${since} 以来：`) + saving, undefined, otherGains),
    ...row(say('Next', '建议'), advice ? [advice.action, advice.why] : [wording.noAdvice]),
    ...row(say('Spent', '耗时'), [
      `${duration(spentMs(report))} (${wording.turns(report.turns)})`,
      ...partsOf(report.spent).map(([part, ms]) => `${labels[part]} ${percent(ms, spentMs(report))}`),
    ]),
    ...row(say('Gained', '节省'), times(partsOf(report.gains))),
    ...row(say('Cost', '代价'), times(partsOf(report.costs).filter(([, ms]) => ms))),
    ...row(
      say('Tokens', 'Token'),
      tokens.keptOut || tokens.gateCost
        ? [
            say(`about ${roughly(tokens.keptOut)} kept out of requests`, `请求中约少发 ${roughly(tokens.keptOut)}`),
            say(`the gate cost ${roughly(tokens.gateCost)}`, `tool_gate 用去 ${roughly(tokens.gateCost)}`),
            say(`${roughly(tokens.sent)} sent`, `实际发送 ${roughly(tokens.sent)}`),
          ]
        : [],
    ),
    ...row(say('Rescued', '挽回'), byKind('rescuedTurns')),
    ...row(
      say('Mended', '修正'),
      mended.map(({ kind, times }) => `${repairName(kind, say)} ×${times}`),
    ),
    ...row(say('Gave up', '放弃'), byKind('gaveUp')),
  ];
  return [...lines, ...toolTable(report, wording, Math.max(LEAST_TOOLS, HEIGHT - lines.length - 1))].join('\n');
}

/** The items after their label, on as many lines as they need. No items give no line. */
function row(label: string, items: readonly string[]): string[] {
  const lines: string[] = [];
  for (const item of items) {
    const longer = `${lines.at(-1)} · ${item}`;
    const start = lines.length ? '' : label;
    if (lines.length && widthOf(longer) <= WIDTH) lines[lines.length - 1] = longer;
    else lines.push(start + padding(start, LABEL_WIDTH) + item);
  }
  return lines;
}

function toolTable({ tools }: Report, { toolColumns, toolName, count, duration }: Wording, rows: number): string[] {
  if (!tools.length) return [];
  // A tool whose guesses all hit has hardly been waited for, but belongs in the table.
  const isGuessed = ({ hits, wasted }: Report['tools'][number]) => Number(hits + wasted > 0);
  const chosen = tools.toSorted((a, b) => isGuessed(b) - isGuessed(a)).slice(0, rows);
  const shown = tools.filter((tool) => chosen.includes(tool));
  const cells = shown.map(({ name, calls, waitedMs, hits, wasted }) => [
    toolName(name.length > NAME_WIDTH ? `${name.slice(0, NAME_WIDTH - 1)}…` : name),
    count(calls),
    duration(waitedMs),
    ...(hits + wasted ? [count(hits), count(wasted)] : ['-', '-']),
  ]);
  return [toolColumns, ...cells].map(
    ([name = '', ...numbers]) =>
      name +
      padding(name, NAME_WIDTH) +
      numbers.map((cell, column) => padding(cell, COLUMN_WIDTHS[column] ?? 0) + cell).join(''),
  );
}
