import process from 'node:process';
import { setTimeout as sleep } from 'node:timers/promises';

/** Polls until `check` gives something, and returns that. The limit only turns a hang into a failure. */
export async function until(check, limitMs = 30_000) {
  for (const deadline = Date.now() + limitMs; Date.now() < deadline; await sleep(10)) {
    const value = await check();
    if (value) return value;
  }
  throw new Error(`Gave up waiting for ${check}`);
}

export function isAlive(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
