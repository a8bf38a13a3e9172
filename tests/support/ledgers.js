// Made-up ledgers, for the report's tests and for timing it.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** Stores `figuresOf(daysAgo)` for each of the last `days` days. */
export function writeLedger(home, days, figuresOf) {
  const folder = join(home, 'slipstream/ledger');
  mkdirSync(folder, { recursive: true });
  for (let daysAgo = 0; daysAgo < days; daysAgo++) {
    const date = new Date();
    date.setDate(date.getDate() - daysAgo);
    const data = { totals: {}, repairs: [], tools: [], ...figuresOf(daysAgo) };
    writeFileSync(join(folder, `${date.toLocaleDateString('sv')}.json`), JSON.stringify({ version: 1, data }));
  }
}

/** A day on which every feature did something. `scale` multiplies what was gained. */
export function busyDay(scale = 1, toolNames = ['mcp__github__get_issue', 'mcp__docs__search', 'bash', 'grep']) {
  const spent = { firstTokenMs: 240_000, generationMs: 540_000, toolsMs: 300_000, retriesMs: 18_000, otherMs: 9000 };
  const gains = { overlapMs: 90_000 * scale, earlyStartMs: 30_000 * scale, guessMs: 8000, connectionMs: 12_000 };
  const costs = { findMs: 14_000, longerCallsMs: 5000, rerunsMs: 1000 };
  const tokens = { promptTokens: 9_000_000, keptOutTokens: 4_200_000, gateTokens: 310_000 };
  return {
    totals: { ...spent, ...gains, ...costs, ...tokens, turns: 40, rescuedTurns: 3, steps: 310, findSteps: 9 },
    repairs: [
      ['retry', { times: 4, rescuedTurns: 2 }],
      ['loop', { times: 2, rescuedTurns: 1, gaveUp: 1 }],
      ['arguments', { times: 5 }],
    ],
    tools: toolNames.map((name, rank) => [
      name,
      { calls: 60, waitedMs: 120_000 / (rank + 1), ...[{ trustGainMs: 45_000 }, { hits: 12, wasted: 7 }][rank] },
    ]),
  };
}
