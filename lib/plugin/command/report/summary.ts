/** Adds up the ledger's days. The result is what `--json` prints, and all that the text and the page show. */
import type { Grant } from '../../../rules/grants.ts';
import { COSTS, type Counts, combine, type Figures, GAINS, netSavedMs, SPENT } from '../../../state/ledger.ts';
import { type Advice, adviceFor } from './advice.ts';

export type Report = ReturnType<typeof summarize>;

export function summarize(
  days: [string, Figures][],
  period: { since: string; until: string },
  grants: readonly Grant[],
) {
  const figures = combine(days.map(([, day]) => day));
  const { totals } = figures;
  const { promptTokens = 0, keptOutTokens = 0, gateTokens = 0 } = totals;
  return {
    ...period,
    savedMs: netSavedMs(totals),
    ...pick(totals, ['turns', 'rescuedTurns', 'steps', 'findSteps']),
    spent: pick(totals, SPENT),
    gains: pick(totals, GAINS),
    costs: pick(totals, COSTS),
    tokens: { net: keptOutTokens - gateTokens, keptOut: keptOutTokens, gateCost: gateTokens, sent: promptTokens },
    repairs: figures.repairs
      .map(([kind, counts]) => ({ kind, ...pick(counts, ['times', 'rescuedTurns', 'gaveUp']) }))
      .sort((a, b) => b.rescuedTurns - a.rescuedTurns || b.times - a.times),
    tools: figures.tools
      .map(([name, counts]) => ({ name, ...pick(counts, ['calls', 'waitedMs', 'hits', 'wasted']) }))
      .sort((a, b) => b.waitedMs - a.waitedMs),
    advice: (adviceFor(figures, grants) ?? null) as Advice | null,
    days: days.map(([day, { totals }]) => ({ day, savedMs: netSavedMs(totals), turns: totals.turns ?? 0 })),
  };
}

function pick<Key extends string, Picked extends Key>(counts: Counts<Key>, keys: readonly Picked[]) {
  return Object.fromEntries(keys.map((key) => [key, counts[key] ?? 0])) as Record<Picked, number>;
}
