/** Compares the time that a step waited for its tools with the time that stock dsh would have waited. */

import { largest, sum } from '../../../rules/numbers.ts';
import type { Span } from '../../../rules/queueing.ts';
import type { Run } from '../../runtime/steps.ts';
import { timesAlone } from './time-alone.ts';

/** A run whose result the model got. */
export interface UsedRun extends Run {
  end: number;
  aloneMs: number;
}

export interface Savings {
  overlapMs: number;
  earlyStartMs: number;
  guessMs: number;
  /** In a step that sent a call twice, the waiting during which no tool did work that was used. */
  rerunsMs: number;
}

export const NO_SAVINGS: Savings = { overlapMs: 0, earlyStartMs: 0, guessMs: 0, rerunsMs: 0 };

/** The last finished run of each call, with the time that it would have taken alone. */
export function usedRuns(runs: readonly Run[]): UsedRun[] {
  const byServer = new Map<string, (Run & Span)[]>();
  for (const run of new Map(finished(runs).map((run) => [run.callId, run])).values()) {
    // dsh's own tools share no queue, so each of their calls is a group of its own.
    const server = /^mcp__.+?__/.exec(run.name)?.[0] ?? run.callId;
    const group = byServer.get(server) ?? [];
    group.push(run);
    byServer.set(server, group);
  }
  return [...byServer.values()].flatMap((group) => {
    const times = timesAlone(group);
    return group.map((run, index) => {
      const [estimatedMs = 0, knownMs = Number.POSITIVE_INFINITY] = [times[index], run.aloneMs];
      // A small difference is dsh's own work around the call, which stock has too.
      return { ...run, aloneMs: knownMs < 0.85 * estimatedMs ? knownMs : estimatedMs };
    });
  });
}

/**
 * Stock would have started nothing before `batchStart`, run each widened call alone, and run the others as they ran
 * here. `guessed` names the tool of each guess that hit.
 */
export function savingsOf(
  { runs, widened }: { runs: readonly Run[]; widened: ReadonlySet<string> },
  batchStart: number,
  guessed: readonly string[] = [],
): Savings {
  const work = usedRuns(runs).map((run) => {
    const start = run.end - run.aloneMs;
    const headStart = Math.max(0, Math.min(run.end, batchStart) - start);
    return { ...run, start, headStart, waited: run.aloneMs - headStart };
  });
  const serial = work.filter(({ callId }) => widened.has(callId));
  const others = work.filter(({ callId }) => !widened.has(callId));
  const othersAhead = others.filter(({ headStart }) => headStart > 0);
  const aheadMs =
    sum(serial.map(({ headStart }) => headStart)) +
    largest(othersAhead.map(({ aloneMs }) => aloneMs)) -
    largest(othersAhead.map(({ waited }) => waited));

  // A guess starts before the response does, so it is the earliest run of its tool.
  const unmatched = [...guessed];
  const guesses = work
    .toSorted((a, b) => a.start - b.start)
    .filter(({ name }) => unmatched.includes(name) && unmatched.splice(unmatched.indexOf(name), 1));
  const guessShare =
    sum(guesses.map(({ headStart }) => headStart)) / (sum(work.map(({ headStart }) => headStart)) || 1);

  const workedMs = covered(work, batchStart);
  const waitedMs = covered(finished(runs), batchStart);
  const hasRerun = work.length < finished(runs).length || work.some(({ wasResent }) => wasResent);
  const rerunsMs = hasRerun ? Math.max(0, waitedMs - workedMs) : 0;
  const stockMs = sum(serial.map(({ waited }) => waited)) + covered(others, batchStart);
  return {
    overlapMs: Math.max(0, stockMs - (waitedMs - rerunsMs)),
    earlyStartMs: aheadMs * (1 - guessShare),
    guessMs: aheadMs * guessShare,
    rerunsMs,
  };
}

/** The time after `from` during which at least one of the spans was running. */
export function covered(spans: readonly Span[], from: number): number {
  let total = 0;
  let reached = from;
  for (const { start, end } of spans.toSorted((a, b) => a.start - b.start)) {
    total += Math.max(0, end - Math.max(start, reached));
    reached = Math.max(reached, end);
  }
  return total;
}

function finished(runs: readonly Run[]): (Run & Span)[] {
  return runs.filter((run): run is Run & Span => run.end !== undefined);
}
