export declare const SCHEDULING = "schedule";
/** What a call touches. A read without `paths` reads everything. Relative paths start at the working directory. */
export type Effect = {
    kind: 'read';
    paths?: readonly string[];
} | {
    kind: 'write';
    paths: readonly string[];
} | {
    kind: 'exclusive';
};
/** `skipped` means that the signal aborted before the call started. */
export type Outcome<Value> = {
    kind: 'done';
    value: Value;
} | {
    kind: 'failed';
    error: unknown;
} | {
    kind: 'skipped';
};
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
export declare const createScheduler: <Value = unknown>({ limit, signal }?: SchedulerOptions) => Scheduler<Value>;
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
export declare const clashes: (a: Effect, b: Effect) => boolean;
