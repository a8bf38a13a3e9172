/** The page's charts. They are sized in percent, so they fit any width while their text keeps its size. */
import { largest, sum } from '../../../rules/numbers.ts';
import { html, type Markup } from './markup.ts';
import type { Report } from './summary.ts';
import type { Wording } from './wording.ts';

const DAY_MS = 86_400_000;
const MOST_COLUMNS = 62;
const PLOT = { top: 22, height: 150, bottom: 24 };
/** Gridlines fall on multiples of one of these, in seconds. */
const ROUND_STEPS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1200, 1800, 3600];

const share = (part: number, whole: number) => `${((100 * part) / (whole || 1)).toFixed(2)}%`;

/** One bar of a table row, on a scale that ends at `most`. */
export function bar(amount: number, most: number, colour: string): Markup {
  return html`<svg class="bar" aria-hidden="true"><rect class="${colour}" height="100%" rx="3" width="${share(Math.abs(amount), most)}"/></svg>`;
}

/** Parts of a whole, side by side. Each part's key is its colour. */
export function stackedBar(parts: readonly [string, number][]): Markup {
  const amounts = parts.map(([, amount]) => amount);
  const rects = parts.map(
    ([colour, amount], index) =>
      html`<rect class="${colour}" height="100%" x="${share(sum(amounts.slice(0, index)), sum(amounts))}" width="${share(amount, sum(amounts))}"/>`,
  );
  return html`<svg class="stack" aria-hidden="true">${rects}</svg>`;
}

/** Net time saved by day, or by week for a long period. Loss hangs below the line. */
export function savedOverTime(report: Report, { say, duration, locale }: Wording): { title: string; chart: Markup } {
  const { columns, daysEach } = columnsOf(report);
  const title =
    daysEach > 1 ? say('Net time saved, by week', '每周净节省') : say('Net time saved, by day', '每日净节省');
  const [gain, loss] = [1, -1].map((sign) => largest(columns.map(({ ms }) => sign * ms))) as [number, number];
  const roughStep = (gain + loss) / 3000;
  const stepMs = 1000 * (ROUND_STEPS.find((step) => step >= roughStep) ?? 3600 * Math.ceil(roughStep / 3600));
  const topMs = stepMs * Math.max(Math.ceil(gain / stepMs), loss ? 0 : 1);
  const y = (ms: number) => Number((PLOT.top + (PLOT.height * (topMs - ms)) / (topMs + loss)).toFixed(1));
  const x = (position: number) => share(position, columns.length);
  const date = new Intl.DateTimeFormat(locale, { month: 'short', day: 'numeric', timeZone: 'UTC' }).format;

  const levels = Array.from({ length: Math.floor((topMs + loss) / stepMs) + 1 }, (_, line) => topMs - line * stepMs);
  const grid = levels.map((ms) => html`<line class="${ms ? '' : 'zero'}" x2="100%" y1="${y(ms)}" y2="${y(ms)}"/>`);
  const scale = levels.map(
    (ms) => html`<text x="-8" y="${y(ms) + 4}" text-anchor="end">${ms ? duration(ms) : 0}</text>`,
  );
  const bars = columns.map(
    ({ start, ms }, index) =>
      html`<rect class="${ms < 0 ? 'cost' : 'gain'}" rx="2" x="${x(index + 0.14)}" width="${x(0.72)}" y="${y(Math.max(ms, 0))}" height="${Math.abs(y(ms) - y(0)).toFixed(1)}"><title>${date(start)}: ${duration(ms)}</title></rect>`,
  );
  const labelEvery = Math.ceil(columns.length / 4);
  const dates = columns.flatMap(({ start }, index) =>
    index % labelEvery
      ? []
      : html`<text x="${x(index + 0.5)}" y="${PLOT.top + PLOT.height + 18}" text-anchor="middle">${date(start)}</text>`,
  );
  const height = PLOT.top + PLOT.height + PLOT.bottom;
  return {
    title,
    chart: html`<svg class="columns" height="${height}" role="img" aria-label="${title}">${grid}${scale}${bars}${dates}</svg>`,
  };
}

/** The columns end today. They start at the first day with figures, but show at least a week of the period. */
function columnsOf({ since, until, days }: Report) {
  const end = Date.parse(until);
  const first = Math.max(Date.parse(since), Math.min(Date.parse(days[0]?.day ?? until), end - 6 * DAY_MS));
  const dayCount = (end - first) / DAY_MS + 1;
  const daysEach = dayCount > MOST_COLUMNS ? 7 : 1;
  const count = Math.ceil(dayCount / daysEach);
  const columns = Array.from({ length: count }, (_, index) => {
    const start = end + DAY_MS - (count - index) * daysEach * DAY_MS;
    const isInside = (time: number) => time >= start && time < start + daysEach * DAY_MS;
    return { start, ms: sum(days.map(({ day, savedMs }) => (isInside(Date.parse(day)) ? savedMs : 0))) };
  });
  return { columns, daysEach };
}
