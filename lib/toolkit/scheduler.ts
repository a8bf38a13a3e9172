/** A bounded rolling pool for tool calls, and the rule that says which calls may not overlap. */
import { resolve } from 'node:path';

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
  /** Queues a call; the default effect is exclusive. It runs in the caller's async context. Never rejects. */
  add(run: (signal?: AbortSignal) => Value | Promise<Value>, effect?: Effect): Promise<Outcome<Value>>;
  /** The outcomes of the calls added since the last drain, in call order. Never rejects. */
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
export function createScheduler<Value = unknown>({ limit = 10, signal }: SchedulerOptions = {}): Scheduler<Value> {
  if (!(limit >= 1)) throw new RangeError(`Cannot create a scheduler: limit must be at least 1, received ${limit}`);
  const running = new Set<{ effect: Effect }>();
  const outcomes: Promise<Outcome<Value>>[] = [];
  // Calls are admitted one after another, so at most one of them waits for a wake-up.
  let admitted: Promise<unknown> = Promise.resolve();
  let wake: ((value?: unknown) => void) | undefined;

  const schedule: Scheduler<Value>['add'] = async (run, effect = { kind: 'exclusive' }) => {
    const slot = { effect };
    const admission = admitted.then(async () => {
      while (running.size >= limit || [...running].some((other) => clashes(other.effect, effect))) {
        await new Promise((resume) => {
          wake = resume;
        });
      }
      running.add(slot);
    });
    admitted = admission.catch(() => {});
    try {
      await admission;
      return signal?.aborted ? { kind: 'skipped' } : { kind: 'done', value: await run(signal) };
    } catch (error) {
      return { kind: 'failed', error };
    } finally {
      running.delete(slot);
      wake?.();
    }
  };

  return {
    add(run, effect) {
      const outcome = schedule(run, effect);
      outcomes.push(outcome);
      return outcome;
    },
    drain: () => Promise.all(outcomes.splice(0)),
  };
}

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
export function clashes(a: Effect, b: Effect): boolean {
  if (a.kind === 'exclusive' || b.kind === 'exclusive') return true;
  if (a.kind === 'read' && b.kind === 'read') return false;
  const others = prefixesOf(b.paths);
  return prefixesOf(a.paths).some((path) => others.some((other) => path.startsWith(other) || other.startsWith(path)));
}

const knownPrefixes = new WeakMap<readonly string[], string[]>();

/** Paths in a form where containment is a prefix test. The empty prefix contains everything. */
function prefixesOf(paths?: readonly string[]): string[] {
  if (!paths) return [''];
  const prefixes =
    knownPrefixes.get(paths) ??
    paths.map((path) =>
      `${resolve(path.replaceAll('\\', '/'))}/`
        .replace(/[\\/]+/g, '/')
        .normalize()
        .toLowerCase(),
    );
  knownPrefixes.set(paths, prefixes);
  return prefixes;
}
