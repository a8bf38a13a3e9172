/** Finds the files that `train` can learn from. */
import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { dshHome } from '../../state/files.ts';

/** With fewer, those held back are too few to judge a model by. */
export const MIN_SESSIONS = 10;

const HISTORY_FILE = /\.jsonl(\.gz|\.zstd?)?$/i;
/** dsh may keep other files beside a session's log. */
const SESSION_LOG = /^session(\.v\d+)?\.jsonl(\.zstd)?$/;

const sessionsFolder = () => join(dshHome(), 'sessions');

export function findSessionLogs(): string[] {
  return existsSync(sessionsFolder()) ? filesBelow(sessionsFolder(), SESSION_LOG) : [];
}

export interface HistoryFile {
  path: string;
  /** Whether the user named this very file, rather than a folder above it. */
  wasNamed: boolean;
}

/** The files named and those in the folders named, or else dsh's session logs. Each comes once. */
export function findHistoryFiles(paths: string[]): HistoryFile[] {
  const files = paths.length ? paths.flatMap(filesAt) : oldestFirst(findSessionLogs());
  if (!files.length) throw new Error(`found no session logs or traces in ${paths.join(', ') || sessionsFolder()}`);
  return [...new Map(files.map((file) => [realpathSync(file.path), file])).values()];
}

function filesAt(path: string): HistoryFile[] {
  const stat = statSync(path, { throwIfNoEntry: false });
  if (!stat) throw new Error(`${resolve(path)} does not exist`);
  return stat.isDirectory() ? oldestFirst(filesBelow(path, HISTORY_FILE)) : [{ path, wasNamed: true }];
}

/** So that the newest habits are the last learned. */
function oldestFirst(paths: string[]): HistoryFile[] {
  return paths
    .map((path) => ({ path, modified: statSync(path).mtimeMs }))
    .sort((a, b) => a.modified - b.modified)
    .map(({ path }) => ({ path, wasNamed: false }));
}

function filesBelow(folder: string, pattern: RegExp): string[] {
  return readdirSync(folder, { withFileTypes: true })
    .flatMap((entry) => {
      const path = join(folder, entry.name);
      if (entry.isDirectory()) return filesBelow(path, pattern);
      return entry.isFile() && pattern.test(entry.name) ? path : [];
    })
    .sort();
}
