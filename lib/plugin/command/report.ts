/** `report`, for the chat and the command line alike. It reads only stored files. */
import { writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import type { Say } from '../../rules/language.ts';
import { messageOf } from '../../rules/values.ts';
import { readGrants } from '../../state/grants.ts';
import { DAYS_KEPT, dayOf, readLedger } from '../../state/ledger.ts';
import { reportPage } from './report/page.ts';
import { summarize } from './report/summary.ts';
import { reportText } from './report/text.ts';
import { createWording } from './report/wording.ts';

export const REPORT_USAGE = '[--since 7d] [--json] [--html FILE]';

const OPTIONS = {
  since: { type: 'string', default: '7d' },
  json: { type: 'boolean' },
  html: { type: 'string' },
  // Every other command takes it. All profiles share the ledger, so it changes no figure.
  profile: { type: 'string' },
} as const;

/** The words were wrong, as opposed to a file. */
export class ReportUsageError extends Error {}

export interface ReportSettings {
  say: Say;
  /** What a relative `--html` path starts from. */
  cwd?: string;
  /** How the reader runs our commands, given the `--profile` that they named. */
  prefixFor(profile?: string): string;
  /** Told of a stored file that is damaged. */
  warn(line: string): void;
}

export function runReport(args: string[], { say, cwd = '', prefixFor, warn }: ReportSettings): string {
  const { values, positionals } = parseArgs({ args, options: OPTIONS, allowPositionals: true });
  if (positionals.length) {
    const [received, options] = [JSON.stringify(positionals[0]?.slice(0, 100)), '--since 7d, --json, --html FILE'];
    throw new ReportUsageError(
      say(
        `report takes only options (${options}), received ${received}`,
        `report 只接受选项（${options}），收到的是 ${received}`,
      ),
    );
  }
  const now = new Date();
  const since = firstDayOf(values.since, now, say);
  const report = summarize(readLedger(since, warn), { since, until: dayOf(now) }, readGrants(warn));
  const wording = createWording(say, prefixFor(values.profile));
  const path = values.html === undefined ? undefined : resolve(cwd, values.html);
  try {
    if (path) writeFileSync(path, reportPage(report, wording));
  } catch (error) {
    throw new Error(say(`cannot write the page: ${messageOf(error)}`, `无法写入页面：${messageOf(error)}`));
  }
  if (values.json) return JSON.stringify(report, null, 2);
  return path ? say(`Wrote ${path}`, `已写入 ${path}`) : reportText(report, wording);
}

export function chatReport(words: string[], settings: Pick<ReportSettings, 'say' | 'cwd'>): string {
  const warnings: string[] = [];
  const text = runReport(words, { ...settings, prefixFor: () => '/slipstream', warn: (line) => warnings.push(line) });
  return [text, ...warnings].join('\n');
}

/** The ledger has whole days, so a number of hours reaches back to the start of the day that it ends in. */
function firstDayOf(since: string, now: Date, say: Say): string {
  const oldest = dayOf(now, DAYS_KEPT - 1);
  const [, amount, unit] = /^([1-9]\d{0,4})([hdw])$/.exec(since.toLowerCase()) ?? [];
  let day = since.toLowerCase() === 'all' ? oldest : undefined;
  if (unit === 'h') day = dayOf(new Date(now.getTime() - Number(amount) * 3_600_000));
  else if (unit) day = dayOf(now, Number(amount) * (unit === 'w' ? 7 : 1) - 1);
  else if (new Date(since).toJSON()?.slice(0, 10) === since && since <= dayOf(now)) day = since;
  if (day) return day.localeCompare(oldest) < 0 ? oldest : day;
  const received = JSON.stringify(since.slice(0, 100));
  throw new ReportUsageError(
    say(
      `--since must be like 24h, 7d, 4w, all or a past date such as ${dayOf(now, 30)}, received ${received}`,
      `--since 应为 24h、7d、4w、all 或过去的日期（如 ${dayOf(now, 30)}），收到的是 ${received}`,
    ),
  );
}
