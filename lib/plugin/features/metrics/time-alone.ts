/**
 * Takes out of each call's time what may have been waiting in its server's queue, which a plain sum would count many
 * times over. `detectQueue` must be sure before it slows a server down; an estimate of time saved must rather be low.
 */

import { sum } from '../../../rules/numbers.ts';
import type { Span } from '../../../rules/queueing.ts';

/** A larger pool of workers is taken for no queue at all. */
const MOST_WORKERS = 8;
/** This many calls seldom get slower one after another by chance. */
const TELLING_STREAK = 4;
const SLOWER = 1.05;

/**
 * How long the server worked on each of these calls, in the order given. One server's calls tend to take similar
 * times, so this picks the number of workers that makes their times most alike.
 */
export function timesAlone(spans: readonly Span[]): number[] {
  const inOrder = spans.toSorted((a, b) => a.start - b.start);
  const ends = spans.map(({ end }) => end).sort((a, b) => a - b);
  // With first come, first served, a call gets a worker when all but `workers - 1` of the calls before it have ended.
  const timesWith = (workers: number) =>
    inOrder.map(({ start, end }, index) => end - Math.max(start, ends[index - workers] ?? start));

  const unqueued = timesWith(spans.length);
  let best = { times: unqueued, spread: spreadOf(unqueued) };
  for (let workers = 1; workers < spans.length && workers <= MOST_WORKERS; workers++) {
    const times = timesWith(workers);
    if (times.some((time) => time <= 0)) continue;
    // Several workers can be made to fit almost any times, so they have to fit much better.
    const spread = workers > 1 ? 2 * spreadOf(times) : keepsGrowing(unqueued) ? 0 : spreadOf(times);
    if (spread < best.spread) best = { times, spread };
  }
  const timeOf = new Map(inOrder.map((span, index) => [span, best.times[index]]));
  return spans.map((span) => timeOf.get(span) ?? 0);
}

function keepsGrowing(times: readonly number[]): boolean {
  return times.length >= TELLING_STREAK && times.every((time, index) => time > SLOWER * (times[index - 1] ?? 0));
}

/** The standard deviation of the logarithms, which is the same for fast and slow servers. */
function spreadOf(times: readonly number[]): number {
  const logs = times.map(Math.log1p);
  const mean = sum(logs) / logs.length;
  return Math.sqrt(sum(logs.map((log) => (log - mean) ** 2)) / logs.length);
}
