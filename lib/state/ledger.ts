/**
 * The ledger: counts and times, in one small file a day. It holds the names of tools and of repair rules, and no other
 * text. Every dsh process of a home adds to the same files.
 */
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { isRecord } from '../rules/values.ts';
import { type Format, readState, statePath } from './files.ts';
import { optionalFiles } from './optional-files.ts';

export const DAYS_KEPT = 400;
const NAMES_A_DAY = 100;
const MAX_NAME_LENGTH = 128;
/** Stands for the least used names of a day that has too many. */
export const OTHER_NAMES = '*';

/** Where the time went. */
export const SPENT = ['firstTokenMs', 'generationMs', 'toolsMs', 'retriesMs', 'otherMs'] as const;
/** What stock dsh would have waited on top of that. */
export const GAINS = ['overlapMs', 'earlyStartMs', 'guessMs', 'connectionMs'] as const;
/** What stock dsh would not have spent. */
export const COSTS = ['findMs', 'longerCallsMs', 'rerunsMs'] as const;

export type Total =
  | (typeof SPENT | typeof GAINS | typeof COSTS)[number]
  | 'turns'
  | 'rescuedTurns'
  | 'steps'
  | 'findSteps'
  | 'promptTokens'
  | 'keptOutTokens'
  | 'gateTokens';
export type RepairCount = 'times' | 'rescuedTurns' | 'gaveUp';
export type ToolCount =
  | 'calls'
  | 'waitedMs'
  | 'hits'
  | 'wasted'
  | 'parkedCalls'
  | 'trustedCalls'
  // What `trust SERVER`, and `trust SERVER likely`, would have saved.
  | 'trustGainMs'
  | 'likelyGainMs';

/** A count that is missing is zero. */
export type Counts<Key extends string> = Partial<Record<Key, number>>;
export type Named<Key extends string> = [name: string, counts: Counts<Key>][];

/** What happened in a step, a day or any other period. */
export interface Figures {
  totals: Counts<Total>;
  repairs: Named<RepairCount>;
  tools: Named<ToolCount>;
}

const isCounts = (counts: unknown) => isRecord(counts) && Object.values(counts).every(Number.isFinite);
const isNamed = (rows: unknown) =>
  Array.isArray(rows) && rows.every((row) => Array.isArray(row) && typeof row[0] === 'string' && isCounts(row[1]));

const FORMAT: Format<Figures> = {
  version: 1,
  isValid: (data): data is Figures =>
    isRecord(data) && isCounts(data.totals) && isNamed(data.repairs) && isNamed(data.tools),
};

export function netSavedMs(totals: Counts<Total>): number {
  const sumOf = (keys: readonly Total[]) => keys.reduce((ms, key) => ms + (totals[key] ?? 0), 0);
  return sumOf(GAINS) - sumOf(COSTS);
}

export function combine(parts: readonly Partial<Figures>[]): Figures {
  return {
    totals: parts.reduce<Counts<Total>>((sums, part) => addTo(sums, part.totals ?? {}), {}),
    repairs: byName(parts.flatMap((part) => part.repairs ?? [])),
    tools: byName(parts.flatMap((part) => part.tools ?? [])),
  };
}

/** The local date, `daysAgo` before `time`, such as 2027-01-31. */
export function dayOf(time: Date, daysAgo = 0): string {
  return new Date(Date.UTC(time.getFullYear(), time.getMonth(), time.getDate() - daysAgo)).toISOString().slice(0, 10);
}

/** The days from `firstDay` on that have figures, oldest first. */
export function readLedger(firstDay: string, report: (line: string) => void): [day: string, figures: Figures][] {
  return ledgerFiles().flatMap((file): [string, Figures][] => {
    const day = file.slice(0, 10);
    const figures = day >= firstDay && file === `${day}.json` && readState(statePath('ledger', file), FORMAT, report);
    return figures ? [[day, figures]] : [];
  });
}

/** Returns a function that adds to the day of `now`, and says whether it could. Its first failure is reported. */
export function ledgerWriter(report: (line: string) => void): (figures: Figures, now: Date) => boolean {
  const files = optionalFiles(report, FORMAT);
  return (figures, now) =>
    !!files.update(statePath('ledger', `${dayOf(now)}.json`), (stored) => {
      if (!stored) forgetBefore(dayOf(now, DAYS_KEPT - 1));
      const { totals, repairs, tools } = combine([stored ?? {}, figures]);
      return { totals: rounded(totals), repairs: bounded(repairs, 'times'), tools: bounded(tools, 'calls') };
    });
}

function ledgerFiles(): string[] {
  const folder = statePath('ledger');
  return (existsSync(folder) ? readdirSync(folder) : []).filter((file) => /^\d{4}-\d\d-\d\d\./.test(file)).sort();
}

function forgetBefore(day: string): void {
  for (const file of ledgerFiles()) if (file < day) rmSync(statePath('ledger', file), { force: true });
}

function addTo<Key extends string>(sums: Counts<Key>, counts: Counts<Key>): Counts<Key> {
  for (const [key, amount] of Object.entries(counts) as [Key, number][]) sums[key] = (sums[key] ?? 0) + amount;
  return sums;
}

function byName<Key extends string>(rows: Named<Key>): Named<Key> {
  const sums = new Map<string, Counts<Key>>();
  for (const [name, counts] of rows) sums.set(name, addTo(sums.get(name) ?? {}, counts));
  return [...sums];
}

function bounded<Key extends string>(rows: Named<Key>, rank: NoInfer<Key>): Named<Key> {
  const ranked = rows.toSorted(([, a], [, b]) => (b[rank] ?? 0) - (a[rank] ?? 0));
  const renamed: Named<Key> = ranked.map(([name, counts], index) => [
    index < NAMES_A_DAY ? name.slice(0, MAX_NAME_LENGTH) : OTHER_NAMES,
    counts,
  ]);
  return byName(renamed).map(([name, counts]) => [name, rounded(counts)]);
}

function rounded<Key extends string>(counts: Counts<Key>): Counts<Key> {
  const entries = (Object.entries(counts) as [Key, number][]).map(([key, amount]) => [key, Math.round(amount)]);
  return Object.fromEntries(entries.filter(([, amount]) => amount));
}
