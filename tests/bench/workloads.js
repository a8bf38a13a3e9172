// Turns made of calls to the official server-everything, whose one slow tool takes as long as it is asked to.
import { call } from '../bed/index.js';

export const SLOW_TOOL = 'mcp__everything__trigger-long-running-operation';
export const ANSWER = 'All twelve lookups came back, and they agree.';

/** A read of about 7 tokens of arguments, or padded to `tokens`. */
export function slowRead(duration, tokens) {
  const args = { duration, steps: 1 };
  const padding = tokens && 4 * tokens - JSON.stringify({ ...args, note: '' }).length;
  return call(SLOW_TOOL, padding ? { ...args, note: 'x'.repeat(padding) } : args);
}

/** Two steps of six reads of 0.5 to 0.9 s. Each run rotates the order, since a slow last call costs the most. */
export function fanOut(run, tokens) {
  const seconds = [0.5, 0.82, 0.66, 0.9, 0.58, 0.74];
  return [0, 3].map((offset) => seconds.map((_, index) => slowRead(seconds[(index + run + offset) % 6], tokens)));
}
