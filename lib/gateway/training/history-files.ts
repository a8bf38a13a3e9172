/** Finds the files that `train` can learn from. */
import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import type { Say } from '../../rules/language.ts';
import { dshHome } from '../../state/files.ts';

/** With fewer, those held back are too few to judge a model by. */
export const MIN_SESSIONS = 10;

const HISTORY_FILE = /\.jsonl(\.gz|\.zstd?)?$/i;
/** dsh may keep other files beside a session's log. */
const SESSION_LOG = /^session(?:\.v(\d+))?\.jsonl(\.zstd)?$/;

const sessionsFolder = () => join(dshHome(), 'sessions');

export function findSessionLogs(): string[] {
  return existsSync(sessionsFolder()) ? newestGenerations(filesBelow(sessionsFolder(), SESSION_LOG)) : [];
}

export interface HistoryFile {
  path: string;
  /** Whether the user named this very file, rather than a folder above it. */
  wasNamed: boolean;
}

/** The files named and those in the folders named, or else dsh's session logs. Each comes once. */
export function findHistoryFiles(paths: string[], say: Say): HistoryFile[] {
  const files = paths.length ? paths.flatMap((path) => filesAt(path, say)) : oldestFirst(findSessionLogs());
  const places = paths.join(', ') || sessionsFolder();
  if (!files.length)
    throw new Error(say(`found no session logs or traces in ${places}`, `在 ${places} 中没有找到会话日志或轨迹文件`));
  const byRealPath = new Map(files.map((file) => [realpathSync(file.path), file]));
  const newest = new Set(newestGenerations([...byRealPath.keys()]));
  return [...byRealPath].flatMap(([path, file]) => (newest.has(path) ? file : []));
}

/** When newer dsh migrates a log, it keeps the old one in the same folder. Files that are not logs all stay. */
function newestGenerations(paths: string[]): string[] {
  const newest = new Map<string, { path: string; generation: number }>();
  for (const path of paths) {
    const log = SESSION_LOG.exec(basename(path));
    const [session, generation] = [log ? dirname(path) : path, Number(log?.[1] ?? 0)];
    if (generation >= (newest.get(session)?.generation ?? 0)) newest.set(session, { path, generation });
  }
  return Array.from(newest.values(), ({ path }) => path);
}

function filesAt(path: string, say: Say): HistoryFile[] {
  const stat = statSync(path, { throwIfNoEntry: false });
  if (!stat) throw new Error(say(`${resolve(path)} does not exist`, `${resolve(path)} 不存在`));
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
