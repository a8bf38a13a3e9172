/** Finds the user's dsh and runs it. */
import { type SpawnSyncOptions, type SpawnSyncReturns, spawnSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { dshHome, readText } from '../state/files.ts';

const TIMEOUT_MS = 180_000;
const PACKAGE = '@deepseek-ai/dsh';

export type DshRun = SpawnSyncReturns<string>;

export interface Launch {
  command: string;
  args: string[];
  options?: Pick<SpawnSyncOptions, 'env' | 'windowsVerbatimArguments'>;
}

/** Undefined if there is no dsh to be found. `env` adds to our own environment. */
export function runDsh(args: string[], env?: NodeJS.ProcessEnv): DshRun | undefined {
  const launch = launchOf(args, process.env.PATH ?? '', process.platform);
  return (
    launch &&
    spawnSync(launch.command, launch.args, {
      ...launch.options,
      env: { ...process.env, ...env, ...launch.options?.env },
      encoding: 'utf8',
      timeout: TIMEOUT_MS,
      maxBuffer: 64e6,
      input: '',
    })
  );
}

/** The first launcher on PATH, or else the dsh that last used this home, which only older versions link there. */
export function launchOf(args: string[], path: string, platform: NodeJS.Platform): Launch | undefined {
  const names = platform === 'win32' ? ['dsh.exe', 'dsh.cmd', 'dsh.bat'] : ['dsh'];
  for (const folder of path
    .split(delimiter)
    .map((entry) => entry.replaceAll('"', ''))
    .filter(Boolean)) {
    const command = names.map((name) => join(folder, name)).find(isFile);
    if (!command) continue;
    if (!/\.(cmd|bat)$/.test(command)) return { command, args };
    // npm puts its script beside a global `node_modules`, or in the `.bin` of a local one.
    return (
      fromPackage(join(folder, 'node_modules'), args) ??
      fromPackage(join(folder, '..'), args) ??
      throughCmd([command, ...args])
    );
  }
  return fromPackage(join(dshHome(), 'profiles/node_modules'), args);
}

/** Only the line that names the error: the rest can quote the user's config, secrets included. */
export function failureOf({ error, stderr, status }: DshRun): string {
  return error?.message ?? /^\w*error: (.*)/im.exec(stderr)?.[1] ?? `exit code ${status}`;
}

function fromPackage(modules: string, args: string[]): Launch | undefined {
  const manifest = join(modules, PACKAGE, 'package.json');
  if (!isFile(manifest)) return undefined;
  const { bin } = JSON.parse(readText(manifest) ?? '{}');
  return { command: process.execPath, args: [join(modules, PACKAGE, bin.dsh ?? bin), ...args] };
}

/** Only cmd can run a script. It gets each word from a variable, inside quotes, where `&` and `%` mean nothing. */
function throughCmd(words: string[]): Launch {
  const env = Object.fromEntries(words.map((word, index) => [`DSH_SLIPSTREAM_WORD_${index}`, word]));
  const line = Object.keys(env)
    .map((name) => `"%${name}%"`)
    .join(' ');
  return {
    command: process.env.ComSpec ?? 'cmd.exe',
    args: ['/d', '/v:off', '/s', '/c', `"${line}"`],
    options: { env, windowsVerbatimArguments: true },
  };
}

/** A folder on PATH may be unreadable, or no folder at all. */
function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
