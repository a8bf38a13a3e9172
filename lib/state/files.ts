/** Our files under `$DSH_HOME/slipstream`: owner-only, versioned, replaced by atomic rename. */
import { randomUUID } from 'node:crypto';
import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { isRecord } from '../rules/values.ts';
import { assertLockNotLost, codeOf, pause, withLock } from './lock.ts';

const RENAME_DELAYS_MS = [10, 20, 40, 80, 160, 200, 200, 200];

/** The same folder that dsh itself uses. */
export function dshHome(): string {
  const configured = process.env.DSH_HOME?.trim() ? process.env.DSH_HOME : '~/.dsh';
  return resolve(configured.replace(/^~(?=$|[/\\])/, homedir));
}

/** `doctor` sets the variable to a temporary copy, so that its trial run leaves nothing behind. */
export function statePath(...segments: string[]): string {
  return join(process.env.DSH_SLIPSTREAM_STATE_DIR || join(dshHome(), 'slipstream'), ...segments);
}

/**
 * Readers see the old content or the new, never a part. A failed write leaves the old file and throws.
 * `prepare` may change the draft before it takes the file's place.
 */
export function writeAtomic(path: string, content: string | Uint8Array, prepare?: (draft: string) => void): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const draft = `${path}.${randomUUID()}.tmp`;
  try {
    writeFileSync(draft, content, { mode: 0o600, flush: true });
    prepare?.(draft);
    assertLockNotLost(path);
    rename(draft, path);
  } finally {
    rmSync(draft, { force: true });
  }
}

/** Windows refuses for a moment while another process, such as a virus scanner, has either file open. */
function rename(from: string, to: string): void {
  for (const delayMs of RENAME_DELAYS_MS) {
    try {
      renameSync(from, to);
      return;
    } catch (error) {
      if (!['EPERM', 'EBUSY', 'EACCES'].includes(codeOf(error))) throw error;
      pause(delayMs);
    }
  }
  renameSync(from, to);
}

/** One kind of stored JSON file. */
export interface Format<Data> {
  version: number;
  isValid(data: unknown): data is Data;
}

export function writeState<Data>(path: string, format: Format<Data>, data: Data): void {
  writeAtomic(path, JSON.stringify({ version: format.version, data }));
}

/**
 * The stored data, or undefined if there is none. A damaged or newer-format file is renamed
 * and reported, so that the next write cannot destroy it. Throws if the file cannot be read.
 */
export function readState<Data>(path: string, format: Format<Data>, report: (line: string) => void): Data | undefined {
  const { data, damage } = inspectState(path, format);
  if (!damage) return data;
  return withLock(path, () => {
    // Another process may have replaced the file since.
    const current = inspectState(path, format);
    if (!current.damage) return current.data;
    const aside = `${path}.aside-${Date.now()}`;
    rename(path, aside);
    report(`set ${path} aside as ${aside}: ${current.damage}`);
    return undefined;
  });
}

/** The stored data, or why it cannot be used; neither if there is no file. Changes nothing. Throws as `readText` does. */
export function inspectState<Data>(path: string, format: Format<Data>): { data?: Data; damage?: string } {
  const text = readText(path);
  if (text === undefined) return {};
  let file: unknown;
  try {
    file = JSON.parse(text);
  } catch {
    return { damage: 'it is not JSON' };
  }
  if (!isRecord(file) || typeof file.version !== 'number') return { damage: 'it has no format version' };
  if (file.version !== format.version) return { damage: `its format is ${file.version}, not ${format.version}` };
  return format.isValid(file.data) ? { data: file.data } : { damage: 'its content is damaged' };
}

/** A UTF-8 file without its byte-order mark, or undefined if it does not exist. */
export function readText(path: string): string | undefined {
  try {
    return new TextDecoder().decode(readFileSync(path));
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return undefined;
    // Node names the file only if it could not be opened.
    if (error instanceof Error && !error.message.includes(path)) error.message = `${path}: ${error.message}`;
    throw error;
  }
}
