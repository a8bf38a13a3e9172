/** Our files under `$DSH_HOME/slipstream`: owner-only, versioned, replaced by atomic rename. */
import { randomUUID } from 'node:crypto';
import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { isRecord, messageOf } from '../rules/values.ts';

/** The same folder that dsh itself uses. */
export function dshHome(): string {
  const configured = process.env.DSH_HOME?.trim() ? process.env.DSH_HOME : '~/.dsh';
  return resolve(configured.replace(/^~(?=$|[/\\])/, homedir));
}

/** `doctor` sets the variable to a temporary copy, so that its trial run leaves nothing behind. */
export function statePath(...segments: string[]): string {
  return join(process.env.DSH_SLIPSTREAM_STATE_DIR || join(dshHome(), 'slipstream'), ...segments);
}

/** Readers see the old content or the new, never a part. A failed write leaves the old file and throws. */
export function writeAtomic(path: string, content: string | Uint8Array, mode = 0o600): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const draft = `${path}.${randomUUID()}.tmp`;
  try {
    writeFileSync(draft, content, { mode, flush: true });
    renameSync(draft, path);
  } finally {
    rmSync(draft, { force: true });
  }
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
  const text = readText(path);
  if (text === undefined) return undefined;
  try {
    const file: unknown = JSON.parse(text);
    if (!isRecord(file) || typeof file.version !== 'number') throw new Error('it has no format version');
    if (file.version !== format.version) throw new Error(`its format is ${file.version}, not ${format.version}`);
    if (!format.isValid(file.data)) throw new Error('its content is damaged');
    return file.data;
  } catch (error) {
    const aside = `${path}.aside-${Date.now()}`;
    renameSync(path, aside);
    report(`set ${path} aside as ${aside}: ${error instanceof SyntaxError ? 'it is not JSON' : messageOf(error)}`);
    return undefined;
  }
}

/** A UTF-8 file without its byte-order mark, or undefined if it does not exist. */
export function readText(path: string): string | undefined {
  try {
    return new TextDecoder().decode(readFileSync(path));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    throw error;
  }
}
