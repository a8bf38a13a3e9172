// What the benchmarks share: running stock and plugin side by side, and summing up.
import { boot } from '../bed/index.js';

export const PACE = { firstTokenMs: 720, tokensPerSecond: 140 };

export const range = (count) => [...Array(count).keys()];
export const sum = (values) => values.reduce((total, value) => total + value, 0);
export const round = (value, digits = 2) => Number(value.toFixed(digits));

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** Boots a stock dsh and one with the plugin, from `options(isStock)`, and stops both after `action`. */
export async function sideBySide(options, action) {
  const [stock, plugin] = await Promise.all(
    [true, false].map((isStock) => boot({ ...options(isStock), stock: isStock })),
  );
  try {
    return await action(stock, plugin);
  } finally {
    await Promise.all([stock.stop(), plugin.stop()]);
  }
}

/** Runs each measurement `runs` times, one at a time and taking turns to go first. Returns the values of each. */
export async function alternate(runs, measurements) {
  const values = measurements.map(() => []);
  for (const run of range(runs)) {
    const order = range(measurements.length);
    for (const index of run % 2 ? order.reverse() : order) values[index].push(await measurements[index](run));
  }
  return values;
}

/** A turn that did not do its work must not be counted as fast. */
export function checked(turn) {
  const failed = turn.blocks.findIndex((block) => block.isError);
  if (turn.reason.kind === 'completed' && failed < 0) return turn;
  throw new Error(`A benchmark turn failed: ${turn.results[failed] ?? JSON.stringify(turn.reason)}`);
}

/** From the end of a response to the next request. */
export const waitAfter = (requests, step = 0) => requests[step + 1].start - requests[step].end;

export function show(title, rows) {
  console.log(`\n${title}`);
  console.table(rows);
  return rows;
}
