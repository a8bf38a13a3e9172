/** Whether a server has room for a guess. It learns that from how long calls take beside each other, and from refusals. */
import type { Outcome } from './calls.ts';

/** A wait shorter than this is lost in the noise, and costs the host nothing that it would notice. */
const NOTICEABLE_MS = 15;
/** Each call that did not wait earns one point of confidence, up to this many, so that one slow answer changes nothing. */
const MAX_CONFIDENCE = 6;
const COST_OF_WAIT = 3;
/** Lost confidence comes back by this much with each of the host's calls, so that a wrong verdict does not last. */
const RECOVERY = 0.02;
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
const REFUSAL = /rate.?limit|too many (req|call)|\b(429|503|busy)\b|overload|throttl|quota|concurren|限流|频繁|繁忙/i;
const MAX_TOOLS = 5000;
const MAX_CALLS_AHEAD = 16;

/** How long a tool takes when it does not wait, and how far from that it usually is. */
interface Pace {
  usualMs: number;
  jitterMs: number;
}

/** The calls that the server was working on when another was sent, and how soon the first of them should end. */
interface Ahead {
  count: number;
  firstEndsInMs: number;
}

export class ServerLoad {
  readonly #paces = new Map<string, Pace>();
  /** Stands in for a tool that has not been timed yet. */
  #latestPace: Pace = { usualMs: 0, jitterMs: 0 };
  /** A server may ignore a cancellation, so a cancelled call stays here for as long as it would have taken. */
  readonly #working = new Set<{ endsAt: number; isQuick: boolean; isCancelled: boolean }>();
  /** By the number of calls ahead: positive if another then starts at once, negative if it waits, zero if unknown. */
  readonly #confidence: number[] = Array(MAX_CALLS_AHEAD + 1).fill(0);
  #failures = 0;
  #pauseLeft = 0;
  #nextPause = FIRST_PAUSE;

  /** A guess beside other calls must be known not to wait, and must not be known to make the host's next call wait. */
  get hasRoom(): boolean {
    const { count } = this.#ahead();
    const [forGuess = 0, forHost = -1] = this.#confidence.slice(count);
    return !this.#pauseLeft && (count === 0 || (forGuess > 0 && forHost >= 0));
  }

  noteHostCall(): void {
    if (this.#pauseLeft) this.#pauseLeft--;
    for (const [count, points] of this.#confidence.entries()) {
      if (points < 0) this.#confidence[count] = Math.min(0, points + RECOVERY);
    }
  }

  /** Returns a function to call when the call ends. `isAwaited` says whether the host was waiting for it by then. */
  noteSent(name: string): (outcome: Outcome, isAwaited: boolean) => void {
    const sentAt = performance.now();
    const ahead = this.#ahead();
    const { usualMs } = this.#paces.get(name) ?? this.#latestPace;
    const work = { endsAt: sentAt + usualMs, isQuick: usualMs < NOTICEABLE_MS, isCancelled: false };
    this.#working.add(work);
    return ({ kind, text }, isAwaited) => {
      if (kind === 'unfinished') work.isCancelled = true;
      else this.#working.delete(work);
      if (kind === 'succeeded') this.#judgeTime(name, performance.now() - sentAt, ahead, isAwaited);
      if (kind !== 'failed' || !REFUSAL.test(text.slice(0, 500))) return;
      // Losing the host an answer is far worse than losing it time.
      if (isAwaited && ahead.count) this.#pauseLeft = MAX_PAUSE;
      this.#pause();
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

  #ahead(): Ahead {
    const now = performance.now();
    const ahead = { count: 0, firstEndsInMs: Infinity };
    for (const work of this.#working) {
      if (work.isCancelled && work.endsAt <= now) this.#working.delete(work);
      else if (!work.isQuick) {
        ahead.count++;
        ahead.firstEndsInMs = Math.min(ahead.firstEndsInMs, work.endsAt - now);
      }
    }
    return ahead;
  }

  #judgeTime(name: string, tookMs: number, { count, firstEndsInMs }: Ahead, isAwaited: boolean): void {
    const pace = this.#paces.get(name);
    const { usualMs, jitterMs } = pace ?? this.#latestPace;
    const noiseMs = Math.max(NOTICEABLE_MS, 3 * jitterMs);
    if (count) {
      const hasWaited = tookMs - usualMs > Math.max(noiseMs, firstEndsInMs / 2);
      // Behind a call that was about to end, a wait would be too short to see. That can keep confidence, but not win it.
      const isTelling = hasWaited || firstEndsInMs > noiseMs || (this.#confidence[count] ?? 0) > 0;
      // Another tool's pace is rough: it is enough for a pause, but not for a verdict on the server.
      if (pace && isTelling && count <= MAX_CALLS_AHEAD) this.#updateConfidence(count, hasWaited);
      const mayQueue = (this.#confidence[1] as number) <= 0;
      if (hasWaited && isAwaited && mayQueue) this.#pause();
      // A time that may include a wait must not become the tool's usual one, or the next wait would look normal.
      if (pace ? hasWaited || !isTelling : mayQueue) return;
    }
    this.#latestPace = pace ? averagedIn(pace, tookMs) : { usualMs: tookMs, jitterMs: tookMs / 8 };
    if (pace || this.#paces.size < MAX_TOOLS) this.#paces.set(name, this.#latestPace);
  }

  /** A call that did not wait behind some calls would not have waited behind fewer. */
  #updateConfidence(callsAhead: number, hasWaited: boolean): void {
    for (let count = hasWaited ? callsAhead : 1; count <= callsAhead; count++) {
      const points = (this.#confidence[count] as number) + (hasWaited ? -COST_OF_WAIT : 1);
      this.#confidence[count] = Math.max(-MAX_CONFIDENCE, Math.min(MAX_CONFIDENCE, points));
    }
  }

  #addFailures(count: number): void {
    this.#failures += count;
    if (this.#failures >= FAILURES_BEFORE_PAUSE) this.#pause();
  }

  #pause(): void {
    // A server that has just been in trouble gets half the patience.
    this.#failures = FAILURES_BEFORE_PAUSE / 2;
    if (this.#pauseLeft) return;
    this.#pauseLeft = Math.round(this.#nextPause);
    this.#nextPause = Math.min(MAX_PAUSE, 2 * this.#nextPause);
  }
}

function averagedIn({ usualMs, jitterMs }: Pace, tookMs: number): Pace {
  return { usualMs: 0.8 * usualMs + 0.2 * tookMs, jitterMs: 0.8 * jitterMs + 0.2 * Math.abs(tookMs - usualMs) };
}
