/**
 * Lets one process at a time read, merge and replace a file. The lock is a file beside it that holds its owner's
 * process id and a token. The work under a lock is synchronous, so within a process it cannot interleave.
 */
import { randomUUID } from 'node:crypto';
import { mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';

/** A save takes milliseconds, so a lock this old was left behind, and its process id may have been reused. */
const STALE_MS = 5000;
/** A lock with no owner in it: its maker was killed or found the disk full, unless it is just about to write. */
const OWNERLESS_MS = 400;
/** Under the second that the bridge allows between closing the sidecar's stdin and a signal. */
const PATIENCE_MS = 800;
/** Long enough to outlast a stuck holder. For changes that the user asked for. */
export const LONG_PATIENCE_MS = STALE_MS + 1000;
const LONGEST_WAIT_MS = 20_000;
const RETRY_MS = 10;

/** The token of each lock that this process holds, by the locked file's path. */
const held = new Map<string, string>();

/**
 * Runs `work` while holding `path`'s lock. Throws if one holder keeps it for `patienceMs`. A lock that passes from
 * hand to hand is waited for longer, since the others are only busy.
 */
export function withLock<Result>(path: string, work: () => Result, patienceMs = PATIENCE_MS): Result {
  if (held.has(path)) return work();
  const lock = `${path}.lock`;
  const token = `${process.pid} ${randomUUID()}`;
  mkdirSync(dirname(lock), { recursive: true, mode: 0o700 });
  acquire(lock, token, patienceMs);
  held.set(path, token);
  try {
    return work();
  } finally {
    held.delete(path);
    if (holderOf(lock)?.token === token) rmSync(lock, { force: true });
  }
}

/** A holder that was paused until others gave its lock up for stale must not write what it read before. */
export function assertLockNotLost(path: string): void {
  if (held.has(path) && holderOf(`${path}.lock`)?.token !== held.get(path)) {
    throw new Error(`another process took over ${path}.lock; try again`);
  }
}

/** Blocks the whole process. */
export function pause(ms: number): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
}

export function codeOf(error: unknown): string {
  return (error as NodeJS.ErrnoException).code ?? '';
}

function acquire(lock: string, token: string, patienceMs: number): void {
  const startedAt = performance.now();
  let awaited = { id: '', since: startedAt };
  while (!tryCreate(lock, token)) {
    const holder = holderOf(lock);
    const now = performance.now();
    if (holder && holder.id !== awaited.id) awaited = { id: holder.id, since: now };
    if (holder && isAbandoned(holder)) {
      // Only one process may look again and remove it. Otherwise a slower one would remove the next owner's lock.
      withLock(lock, () => holderOf(lock)?.id === holder.id && rmSync(lock, { force: true }), patienceMs);
    } else if (now - awaited.since > patienceMs || now - startedAt > LONGEST_WAIT_MS) {
      throw new Error(`another process holds ${lock}`);
    } else pause(Math.random() * RETRY_MS);
  }
}

function tryCreate(lock: string, token: string): boolean {
  try {
    writeFileSync(lock, token, { flag: 'wx', mode: 0o600 });
    return true;
  } catch (error) {
    if (codeOf(error) === 'EEXIST' || isBeingRemoved(error)) return false;
    throw error;
  }
}

interface Holder {
  token: string;
  ageMs: number;
  /** Tells one lock file from the next, even while both are still empty. */
  id: string;
}

function holderOf(lock: string): Holder | undefined {
  try {
    // The token comes first. If the lock changes hands in between, the age is the newer lock's, which errs safely.
    const token = readFileSync(lock, 'utf8');
    const { ino, mtimeMs } = statSync(lock);
    return { token, ageMs: Math.abs(Date.now() - mtimeMs), id: `${token} ${ino} ${mtimeMs}` };
  } catch (error) {
    if (codeOf(error) === 'ENOENT' || isBeingRemoved(error)) return undefined;
    throw error;
  }
}

/** Windows refuses to open a file that was deleted while another process still had it open. */
function isBeingRemoved(error: unknown): boolean {
  return process.platform === 'win32' && ['EPERM', 'EBUSY'].includes(codeOf(error));
}

function isAbandoned({ token, ageMs }: Holder): boolean {
  const owner = Number.parseInt(token, 10);
  return owner > 0 ? ageMs > STALE_MS || !isRunning(owner) : ageMs > OWNERLESS_MS;
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === 'EPERM';
  }
}
