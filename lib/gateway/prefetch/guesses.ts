/** The guesses made on one server: starts them when there is room, hands each over once, and drops the stale ones. */
import { callKey } from '../../rules/calls.ts';
import { Scoreboard } from '../predictor/scoreboard.ts';
import type { Attempt, Outcome, ServerCall } from './calls.ts';
import { ServerLoad } from './server-load.ts';

/** Less than the interceptor's budget, since a guess that starts just before the host asks is a hit that saves nothing. */
const WASTE_PER_HIT = 1.5;

export interface LikelyCall extends ServerCall {
  probability: number;
}

interface Guess<Sent> {
  call: ServerCall;
  attempt: Sent;
  /** A failed guess is kept until it expires, so that it is not made again. */
  state: 'running' | 'succeeded' | 'failed';
  expiresAt: number;
  expiry: NodeJS.Timeout;
}

export class Guesses<Sent extends Attempt> {
  /** It counts the guesses that reached the server and those that were served, so the budget is kept in real calls. */
  readonly scoreboard = new Scoreboard(WASTE_PER_HIT);
  readonly #load = new ServerLoad();
  readonly #send: (call: ServerCall) => Sent;
  readonly #maxAgeMs: number;
  readonly #held = new Map<string, Guess<Sent>>();
  /** Best first. */
  #unstarted: LikelyCall[] = [];
  /** The host's calls that have no answer yet. */
  readonly #open = new Set<{ key: string | undefined }>();

  constructor(send: (call: ServerCall) => Sent, maxAgeMs: number) {
    this.#send = send;
    this.#maxAgeMs = maxAgeMs;
  }

  /** Replaces the guesses that have not started. Those that are held stay until they expire. */
  offer(calls: LikelyCall[]): void {
    this.#unstarted = calls;
    this.#startWhileThereIsRoom();
  }

  /**
   * Answers a call of a guessable tool from a guess, or else by `send`. Resolves to the attempt that answers it.
   * `onClaim` hears of a guess as soon as the call waits for it.
   */
  async read(call: ServerCall, send: () => Sent, onClaim: (guess: Sent) => void): Promise<Sent> {
    const key = keyOf(call);
    const guess = this.#claim(key);
    return this.#whileOpen(key, async () => {
      if (guess && guess.state !== 'failed') {
        onClaim(guess.attempt);
        const { kind } = await guess.attempt.outcome;
        if (kind === 'succeeded') {
          this.scoreboard.countCall(call.name, true);
          return guess.attempt;
        }
      }
      const attempt = await this.#sendForHost(call, send);
      if (guess?.state === 'failed' && (await attempt.outcome).kind === 'succeeded') this.#load.noteNeedlessFailure();
      return attempt;
    });
  }

  /** Sends a call that may change what the server would answer. No guess outlives its start, or starts before its end. */
  write(call: ServerCall, send: () => Sent): Promise<Sent> {
    this.drop();
    return this.#whileOpen(undefined, () => this.#sendForHost(call, send));
  }

  /** Drops every guess, or those that `isStale` picks. */
  drop(isStale: (call: ServerCall) => boolean = () => true): void {
    this.#unstarted = this.#unstarted.filter((call) => !isStale(call));
    for (const [key, { call }] of this.#held) if (isStale(call)) this.#release(key)?.attempt.cancel();
  }

  #claim(key: string): Guess<Sent> | undefined {
    const guess = this.#release(key);
    // The timer of an expired guess may not have fired yet.
    if (guess && performance.now() <= guess.expiresAt) return guess;
    guess?.attempt.cancel();
    return undefined;
  }

  #release(key: string): Guess<Sent> | undefined {
    const guess = this.#held.get(key);
    this.#held.delete(key);
    clearTimeout(guess?.expiry);
    return guess;
  }

  /** `key` is undefined for a write. */
  async #whileOpen(key: string | undefined, answer: () => Promise<Sent>): Promise<Sent> {
    const entry = { key };
    this.#unstarted = [];
    this.#load.noteHostCall();
    this.#open.add(entry);
    try {
      return await answer();
    } finally {
      this.#open.delete(entry);
    }
  }

  async #sendForHost({ name }: ServerCall, send: () => Sent): Promise<Sent> {
    // The server may have only so many workers, and the host's call must not wait for one.
    for (const [key, { state }] of this.#held) if (state === 'running') this.#release(key)?.attempt.cancel();
    const attempt = send();
    const noteAnswer = this.#load.noteSent(name);
    noteAnswer(await attempt.outcome, true);
    this.scoreboard.countCall(name, false);
    return attempt;
  }

  #startWhileThereIsRoom(): void {
    const openKeys = Array.from(this.#open, ({ key }) => key);
    if (openKeys.includes(undefined)) this.#unstarted = [];
    while (this.#load.hasRoom) {
      const call = this.#unstarted.shift();
      if (!call || call.probability < this.scoreboard.leastProbability) return;
      const key = keyOf(call);
      if (!this.#held.has(key) && !openKeys.includes(key)) this.#start(key, call);
    }
  }

  #start(key: string, call: ServerCall): void {
    const guess: Guess<Sent> = {
      call,
      attempt: this.#send(call),
      state: 'running',
      expiresAt: performance.now() + this.#maxAgeMs,
      expiry: setTimeout(() => this.#release(key)?.attempt.cancel(), this.#maxAgeMs).unref(),
    };
    this.#held.set(key, guess);
    this.scoreboard.countGuess(call.name);
    const noteAnswer = this.#load.noteSent(call.name);
    guess.attempt.outcome.then((outcome: Outcome) => {
      guess.state = outcome.kind === 'succeeded' ? 'succeeded' : 'failed';
      noteAnswer(
        outcome,
        [...this.#open].some((entry) => entry.key === key),
      );
      this.#load.noteGuessEnded(outcome);
      this.#startWhileThereIsRoom();
    });
  }
}

function keyOf({ sessionId, name, args, context }: ServerCall): string {
  return callKey({ name, arguments: [sessionId, args, context] });
}
