/** A bounded rolling pool for tool calls, and the rule that says which calls may not overlap. */
import { resolve } from 'node:path';
import { check, checkAtLeast, checkOneOf } from './checks.ts';

export const SCHEDULING = 'schedule';

/** What a call touches. A read without `paths` reads everything. Relative paths start at the working directory. */
export type Effect =
  { kind: 'read'; paths?: readonly string[] } | { kind: 'write'; paths: readonly string[] } | { kind: 'exclusive' };

/** `skipped` means that the signal aborted before the call started. */
export type Outcome<Value> = { kind: 'done'; value: Value } | { kind: 'failed'; error: unknown } | { kind: 'skipped' };

export interface SchedulerOptions {
  /** Calls in flight at once. Default: 10. */
  limit?: number;
  /** Once it aborts, no further call starts. Running calls are passed this signal and awaited. */
  signal?: AbortSignal;
}

export interface Scheduler<Value> {
  /**
   * Queues a call, which runs in the caller's async context. Never rejects.
   * The default effect is exclusive, and one that makes no sense fails the call.
   */
  add(run: (signal?: AbortSignal) => Value | Promise<Value>, effect?: Effect): Promise<Outcome<Value>>;
  /**
   * The outcomes of the calls added since the last drain, in call order. Never rejects.
   * An outcome that the caller has already received from `add` is not kept for this.
   */
  drain(): Promise<Outcome<Value>[]>;
}

/**
 * A pool that starts calls in the order added, each as soon as there is room and it clashes with none in flight.
 *
 * @example
 * ```js
 * const pool = createScheduler({ limit: 4 });
 * pool.add(async () => 'a', { kind: 'read', paths: ['src/a.ts'] });
 * pool.add(async () => 'b', { kind: 'write', paths: ['src/b.ts'] });
 * assert.deepEqual(await pool.drain(), [{ kind: 'done', value: 'a' }, { kind: 'done', value: 'b' }]);
 * ```
 */
export const createScheduler = <Value = unknown>({ limit = 10, signal }: SchedulerOptions = {}): Scheduler<Value> => {
  checkAtLeast(SCHEDULING, 'limit', limit, 1);
  const running = new Set<Footprint>();
  const uncollected = new Set<Promise<Outcome<Value>>>();
  // Calls are admitted one after another, so at most one of them waits for a wake-up.
  let lastAdmission: unknown;
  let wake: ((value?: unknown) => void) | undefined;

  const admit = async (footprint: Footprint) => {
    await lastAdmission;
    while (running.size >= limit || [...running].some((other) => conflict(other, footprint))) {
      await new Promise((resume) => {
        wake = resume;
      });
    }
    running.add(footprint);
  };

  const schedule: Scheduler<Value>['add'] = async (run, effect = { kind: 'exclusive' }) => {
    let footprint: Footprint | undefined;
    try {
      footprint = footprintOf(effect);
      lastAdmission = admit(footprint);
      await lastAdmission;
      return signal?.aborted ? { kind: 'skipped' } : { kind: 'done', value: await run(signal) };
    } catch (error) {
      return { kind: 'failed', error };
    } finally {
      running.delete(footprint as Footprint);
      wake?.();
    }
  };

  return {
    add(run, effect) {
      const outcome = schedule(run, effect);
      uncollected.add(outcome);
      // `await` does not call `then` on a real promise, so only a stand-in can tell that the caller took the outcome.
      return {
        __proto__: Promise.prototype,
        // biome-ignore lint/suspicious/noThenProperty: it is meant to be awaited.
        then: (...handlers: []) => outcome.finally(() => uncollected.delete(outcome)).then(...handlers),
      } as unknown as typeof outcome;
    },
    drain() {
      const outcomes = Promise.all(uncollected);
      uncollected.clear();
      return outcomes;
    },
  };
};

/**
 * Whether two calls must keep their order: one is exclusive, or one writes a path that is equal to, inside
 * or above a path of the other. Case and slash direction are ignored, which is safe on every disk.
 * Symbolic links are not followed: pass real paths.
 *
 * @example
 * ```js
 * assert.ok(clashes({ kind: 'write', paths: ['src/a.ts'] }, { kind: 'read', paths: ['SRC'] }));
 * assert.ok(!clashes({ kind: 'write', paths: ['src/a.ts'] }, { kind: 'write', paths: ['src/b.ts'] }));
 * ```
 */
export const clashes = (a: Effect, b: Effect): boolean => conflict(footprintOf(a), footprintOf(b));

/** An effect whose paths are in a form where containment is a prefix test. The empty prefix contains everything. */
type Footprint = [kind: Effect['kind'], prefixes: string[]];

const footprintOf = ({ kind, paths }: { kind: Effect['kind']; paths?: readonly string[] }): Footprint => {
  checkOneOf(SCHEDULING, 'kind', kind, ['read', 'write', 'exclusive']);
  check(SCHEDULING, 'paths', paths ?? []);
  const prefixes = paths?.map((path) =>
    `${resolve(path.replace(/\\/g, '/'))}/`
      .replace(/[\\/]+/g, '/')
      .normalize()
      .toLowerCase(),
  );
  return [kind, prefixes ?? ['']];
};

const conflict = ([kind, paths]: Footprint, [otherKind, others]: Footprint): boolean =>
  [kind, otherKind].includes('exclusive') ||
  ([kind, otherKind].includes('write') &&
    paths.some((path) => others.some((other) => path.startsWith(other) || other.startsWith(path))));
