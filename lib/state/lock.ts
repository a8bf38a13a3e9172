/** Lets one process at a time read, merge and replace a file. */
import { mkdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { readText } from './files.ts';

/** A save takes milliseconds, so a lock this old was left behind. */
const STALE_MS = 5000;
/** Under the second that the bridge allows between closing our stdin and a signal. */
const PATIENCE_MS = 800;
const RETRY_MS = 10;

/** Runs `work` while holding `path`'s lock. Throws if another process keeps it. */
export function withLock<Result>(path: string, work: () => Result): Result {
  const lock = `${path}.lock`;
  mkdirSync(dirname(lock), { recursive: true, mode: 0o700 });
  for (let waited = 0; !tryLock(lock); waited += RETRY_MS) {
    if (waited >= PATIENCE_MS) throw new Error(`another process holds ${lock}`);
    if (isAbandoned(lock)) rmSync(lock, { force: true });
    else Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, RETRY_MS);
  }
  try {
    return work();
  } finally {
    rmSync(lock, { force: true });
  }
}

function tryLock(lock: string): boolean {
  try {
    writeFileSync(lock, String(process.pid), { flag: 'wx', mode: 0o600 });
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EEXIST') return false;
    throw error;
  }
}

function isAbandoned(lock: string): boolean {
  const stat = statSync(lock, { throwIfNoEntry: false });
  if (!stat) return false;
  const age = Math.abs(Date.now() - stat.mtimeMs);
  const owner = Number(readText(lock));
  // With no owner written, its maker was killed or found the disk full, unless that is about to happen.
  return owner ? age > STALE_MS || !isRunning(owner) : age > PATIENCE_MS / 2;
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}
