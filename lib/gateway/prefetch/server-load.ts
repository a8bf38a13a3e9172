/** Whether a server has room for a guess. It learns that from how long calls take beside each other, and from refusals. */
import type { Outcome } from './calls.ts';

/** A wait shorter than this is lost in the noise, and costs the host nothing that it would notice. */
const NOTICEABLE_MS = 15;
/** After a queue, this many calls must run side by side before guesses overlap again. */
const DISTRUST_AFTER_QUEUE = 8;
/** Pauses are counted in the host's calls, and double while the trouble keeps coming back. */
const FIRST_PAUSE = 8;
const MAX_PAUSE = 512;
/** Each guess that succeeds shortens the next pause by this factor. */
const FORGIVENESS = 0.95;
/** A wrong guess often fails for a good reason, such as "not found", so only a long run of failures is a sign. */
const FAILURES_BEFORE_PAUSE = 12;
/** How many failures it counts as when a guess failed and the host's identical call did not. */
const NEEDLESS_FAILURE = 4;
/** MCP has no code for a refusal, so servers say it in words. */
const REFUSAL = /rate.?limit|too many|\b(429|503)\b|\bbusy\b|overload|throttl|quota|concurren|限流|频繁|繁忙/i;
const MAX_TOOLS = 5000;

/** How long a tool takes when it does not wait, and how far from that it usually is. */
interface Pace {
  usualMs: number;
  jitterMs: number;
}

interface Sending {
  name: string;
  sentAt: number;
}

export class ServerLoad {
  readonly #paces = new Map<string, Pace>();
  /** Stands in for a tool that has not been timed yet. */
  #latestPace: Pace = { usualMs: 0, jitterMs: 0 };
  readonly #inFlight = new Set<Sending>();
  /** Above zero once calls have been seen to run side by side. Until then guesses go one at a time. */
  #trust = 0;
  #failures = 0;
  #pauseLeft = 0;
  #nextPause = FIRST_PAUSE;

  get hasRoom(): boolean {
    return !this.#pauseLeft && (this.#trust > 0 || !this.#inFlight.size || this.#isOnlyQuickWorkInFlight());
  }

  noteHostCall(): void {
    if (this.#pauseLeft) this.#pauseLeft--;
  }

  /** Returns a function to call when the answer comes. `isAwaited` says whether the host was waiting for it by then. */
  noteSent(name: string): (outcome: Outcome, isAwaited: boolean) => void {
    const sending = { name, sentAt: performance.now() };
    const backlogMs = this.#backlogMs(sending.sentAt);
    this.#inFlight.add(sending);
    return ({ kind, text }, isAwaited) => {
      this.#inFlight.delete(sending);
      if (kind === 'failed' && REFUSAL.test(text.slice(0, 500))) this.#pause();
      if (kind === 'succeeded') this.#judgeTime(name, performance.now() - sending.sentAt, backlogMs, isAwaited);
    };
  }

  noteGuessEnded({ kind }: Outcome): void {
    if (kind === 'failed') this.#addFailures(1);
    if (kind !== 'succeeded') return;
    this.#failures = 0;
    this.#nextPause = Math.max(FIRST_PAUSE, FORGIVENESS * this.#nextPause);
  }

  noteNeedlessFailure(): void {
    this.#addFailures(NEEDLESS_FAILURE);
  }

  /** `backlogMs` is how long the call would have waited if the server did one thing at a time. */
  #judgeTime(name: string, tookMs: number, backlogMs: number, isAwaited: boolean): void {
    const pace = this.#paces.get(name);
    const { usualMs, jitterMs } = pace ?? this.#latestPace;
    const noiseMs = Math.max(NOTICEABLE_MS, 2 * jitterMs);
    if (backlogMs > noiseMs) {
      if (tookMs - usualMs > Math.max(noiseMs, backlogMs / 2)) {
        this.#trust = pace ? -DISTRUST_AFTER_QUEUE : Math.min(0, this.#trust);
        if (isAwaited) this.#pause();
        return;
      }
      // Another tool's pace is too rough to prove that this one did not wait.
      if (!pace && tookMs > backlogMs / 2) return;
      this.#trust = Math.min(1, this.#trust + 1);
    }
    this.#latestPace = pace ? averagedIn(pace, tookMs) : { usualMs: tookMs, jitterMs: 0 };
    if (pace || this.#paces.size < MAX_TOOLS) this.#paces.set(name, this.#latestPace);
  }

  #backlogMs(now: number): number {
    let freeAt = 0;
    for (const { name, sentAt } of this.#inFlight) freeAt = Math.max(freeAt, sentAt) + this.#usualMsOf(name);
    return Math.max(0, freeAt - now);
  }

  #isOnlyQuickWorkInFlight(): boolean {
    return [...this.#inFlight].reduce((sum, { name }) => sum + this.#usualMsOf(name), 0) < NOTICEABLE_MS;
  }

  #usualMsOf(name: string): number {
    return (this.#paces.get(name) ?? this.#latestPace).usualMs;
  }

  #addFailures(count: number): void {
    this.#failures += count;
    if (this.#failures >= FAILURES_BEFORE_PAUSE) this.#pause();
  }

  #pause(): void {
    this.#trust = Math.min(0, this.#trust);
    this.#failures = FAILURES_BEFORE_PAUSE / 2;
    if (this.#pauseLeft) return;
    this.#pauseLeft = Math.round(this.#nextPause);
    this.#nextPause = Math.min(MAX_PAUSE, 2 * this.#nextPause);
  }
}

function averagedIn({ usualMs, jitterMs }: Pace, tookMs: number): Pace {
  return { usualMs: 0.8 * usualMs + 0.2 * tookMs, jitterMs: 0.8 * jitterMs + 0.2 * Math.abs(tookMs - usualMs) };
}
