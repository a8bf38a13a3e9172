/** When to start a child process again: soon after one death, and ever later while it keeps dying. */

const FIRST_DELAY_MS = 250;
/** A child that lived this long was healthy, so its death starts the delays afresh. */
const MAX_DELAY_MS = 60_000;

interface Child {
  /** Resolves with the reason once the child has gone. */
  closed: Promise<unknown>;
  close(): Promise<void>;
}

export interface Restarter<Running> {
  /** Undefined between a death and the next start. */
  current(): Running | undefined;
  /** Ends the child, and starts no other. */
  stop(): Promise<void>;
}

/** Starts the child at once. A throw from `start` counts as a death. `onDeath` is not called after `stop`. */
export function keepRunning<Running extends Child>(
  start: () => Running,
  onDeath: (reason: unknown) => void,
): Restarter<Running> {
  let child: Running | undefined;
  let timer: NodeJS.Timeout | undefined;
  let delayMs = FIRST_DELAY_MS;
  let isStopped = false;

  const runOnce = async () => {
    child = start();
    return child.closed;
  };
  const run = async () => {
    const startedAt = Date.now();
    const reason = await runOnce().catch((error: unknown) => error);
    child = undefined;
    if (isStopped) return;
    if (Date.now() - startedAt > MAX_DELAY_MS) delayMs = FIRST_DELAY_MS;
    timer = setTimeout(run, delayMs).unref();
    delayMs = Math.min(2 * delayMs, MAX_DELAY_MS);
    onDeath(reason);
  };
  run();

  return {
    current: () => child,
    async stop() {
      isStopped = true;
      clearTimeout(timer);
      await child?.close();
    },
  };
}
