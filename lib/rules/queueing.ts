/** What the timing of overlapped calls says about their server: whether it queues them, and when to try one again. */

export interface Span {
  start: number;
  end: number;
}

export interface Queue {
  /** How many calls the server works on at once. */
  workers: number;
  /** For each span, the time that the server spent on it. */
  serviceMs: number[];
}

/** Below this, timing is mostly noise and a queue costs nothing. */
const MIN_SERVICE_MS = 40;
const MAX_WORKERS = 8;
const MAX_SPACING_MS = 2000;

/**
 * `spans` are in the order sent. In a queue each call ends one service time after the call that made room for it, so
 * the waits grow steadily. Calls of different lengths can do that by chance, so the fewer, the more even they must be.
 */
export function detectQueue(spans: readonly Span[]): Queue | undefined {
  for (let workers = 1; workers <= MAX_WORKERS && 2 * workers < spans.length; workers++) {
    const serviceMs = spans.map(({ start, end }, index) => end - Math.max(start, spans[index - workers]?.end ?? start));
    const tolerance = 1 + 0.3 * 2 ** Math.min(Math.ceil(spans.length / workers) - 3, 3);
    const shortest = serviceMs.reduce((least, ms) => Math.min(least, ms));
    const isEven = shortest >= MIN_SERVICE_MS && serviceMs.every((ms) => ms <= tolerance * shortest);
    const waitedMs = spans.map(({ start, end }, index) => end - start - (serviceMs[index] ?? 0));
    const allWaited = waitedMs.slice(workers).every((ms) => ms > 0);
    const [first, last] = [spans[0], spans.at(-1)].map((span) => (span ? span.end - span.start : 0));
    if (isEven && allWaited && (last ?? 0) >= 2 * (first ?? 0)) return { workers, serviceMs };
  }
  return undefined;
}

/** How long to wait before sending `failed` again, once all the calls that were sent with it (`burst`) have ended. */
export function pauseBeforeResend(
  failed: Span,
  burst: readonly (Span & { hasSucceeded: boolean })[],
  now: number,
): number {
  const served = burst.find(({ hasSucceeded }) => hasSucceeded);
  if (!served) return 0;
  const serviceMs = served.end - served.start;
  // Stock leaves one call's time between two sendings, and a rate limit may count the refused ones too.
  const spacedAt = (burst.at(-1)?.start ?? 0) + Math.min(serviceMs, MAX_SPACING_MS);
  // A server that queues may still be working on the calls that timed out. The resend must not time out behind them.
  const failedAfterMs = failed.end - failed.start;
  const servedAgainAt = served.start + (burst.length + 1) * serviceMs;
  const fitsAt = failedAfterMs > 1.5 * serviceMs ? servedAgainAt - 0.8 * failedAfterMs : 0;
  return Math.max(0, spacedAt - now, fitsAt - now);
}
