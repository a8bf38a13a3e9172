/** What we have learned about one server, and what follows from it: how long to wait, and when to stand aside. */
import { createPool } from './pool.ts';

const PAUSE_MS = 3_600_000;
const MAX_FAILURES_IN_A_ROW = 3;
/** A socket that has been idle this long is more likely to have died than one that was in use a moment ago. */
const LONG_IDLE_MS = 4000;
const PATIENCE_MS = { afterLongIdle: 8000, afterShortIdle: 15_000, whileThinking: 120_000 };
/** A very slow uplink, 400 kbit/s. */
const SLOWEST_BYTES_PER_MS = 50;
/** An ordinary uplink, 4 Mbit/s. */
const USUAL_BYTES_PER_MS = 500;
/** Requests must differ by this much for the difference in their times to say anything about the link. */
const MIN_RATE_BYTES = 16_384;

/** A request's bytes that were still to send when dsh asked, and the time from then to the response's headers. */
export interface Timing {
  bytes: number;
  ms: number;
}

export class Route {
  readonly host: string;
  readonly pool = createPool();
  /** Responses whose last event has come, but not yet their HTTP end. */
  readonly endings = new Set<{ since: number; ended: Promise<unknown> }>();
  /** How long after its last event the latest such response ended. */
  endLagMs = 0;
  /** Requests that were sent again because a kept socket closed or stayed silent. */
  resent = 0;
  /** The server has kept a connection open after answering a check with an error. */
  staysAfterError = false;

  #handshakeMs: number | undefined;
  #slowestMs = 0;
  /** Many gateways send no headers until the model's first token, so their silence says nothing about a socket. */
  #holdsHeaders = false;
  #fastest: Timing | undefined;
  #largest: Timing | undefined;
  #failuresInARow = 0;
  #pausedUntil = 0;
  /** When each socket that stock dsh would now have free would close. */
  #stockSockets: number[] = [];

  constructor(host: string) {
    this.host = host;
  }

  get handshakeMs(): number {
    return this.#handshakeMs ?? 0;
  }

  /** Time enough for an answer that the server has no need to think about, or for a dead socket's reset. */
  get promptMs(): number {
    return 500 + 2 * this.handshakeMs;
  }

  get isPaused(): boolean {
    return Date.now() < this.#pausedUntil;
  }

  /** The fastest counts, because a busy moment in dsh makes a handshake look longer than it is. */
  noteHandshake(ms: number): void {
    this.#handshakeMs = Math.min(this.#handshakeMs ?? ms, ms);
  }

  noteAnswer(timing: Timing): void {
    this.#slowestMs = Math.max(this.#slowestMs, timing.ms);
    this.#holdsHeaders ||= timing.ms > this.promptMs + timing.bytes / USUAL_BYTES_PER_MS;
    if (!this.#fastest || timing.ms < this.#fastest.ms) this.#fastest = timing;
    if (!this.#largest || timing.bytes > this.#largest.bytes) this.#largest = timing;
  }

  /** Whether a socket that has been idle for so long could be dead without our finding out in good time. */
  isTooRisky(idleMs: number): boolean {
    return this.#holdsHeaders && idleMs > LONG_IDLE_MS;
  }

  /** How long a request may go unanswered before we suspect its socket. It is far beyond anything seen here. */
  patienceMs(bytes: number, idleMs: number): number {
    const afterIdle = idleMs > LONG_IDLE_MS ? PATIENCE_MS.afterLongIdle : PATIENCE_MS.afterShortIdle;
    const floor = this.#holdsHeaders ? PATIENCE_MS.whileThinking : afterIdle;
    const growth = Math.max(0, bytes - (this.#largest?.bytes ?? 0));
    return floor + 4 * this.#slowestMs + growth / SLOWEST_BYTES_PER_MS;
  }

  /** Zero until the link's speed is known. It cannot be known if the server thinks before it sends its headers. */
  uploadMs(bytes: number): number {
    const [fastest, largest] = [this.#fastest, this.#largest];
    if (!fastest || !largest || fastest.ms > this.promptMs) return 0;
    const moreBytes = largest.bytes - fastest.bytes;
    return moreBytes < MIN_RATE_BYTES ? 0 : (bytes * (largest.ms - fastest.ms)) / moreBytes;
  }

  /** Says whether a kept socket was of use. Whatever killed one has probably killed the other idle ones. */
  noteReuse(hasWorked: boolean): void {
    this.#failuresInARow = hasWorked ? 0 : this.#failuresInARow + 1;
    if (!hasWorked) this.pool.closeIdle();
    if (this.#failuresInARow >= MAX_FAILURES_IN_A_ROW) this.pause();
  }

  /** Leaves this server to stock dsh for an hour. */
  pause(): void {
    this.#pausedUntil = Date.now() + PAUSE_MS;
    this.#failuresInARow = 0;
    this.pool.closeIdle();
  }

  noteStockSocket(keepMs: number): void {
    this.#stockSockets.push(Date.now() + keepMs);
  }

  /** Whether stock dsh would have had an open socket for a request made now. That socket then counts as in use. */
  takeStockSocket(): boolean {
    this.#stockSockets = this.#stockSockets.filter((closesAt) => closesAt > Date.now());
    return this.#stockSockets.pop() !== undefined;
  }

  /** What stock would have spent on connecting, less what we spent on connecting and waiting. It can be negative. */
  savedMs(stockHadSocket: boolean, weHadSocket: boolean, waitedMs: number): number {
    return (Number(weHadSocket) - Number(stockHadSocket)) * this.handshakeMs - waitedMs;
  }
}
