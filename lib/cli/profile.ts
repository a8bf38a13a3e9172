/** A dsh profile on disk, and the dsh that runs it. */
import { type SpawnSyncReturns, spawnSync } from 'node:child_process';
import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../rules/values.ts';
import { dshHome, readText } from '../state/files.ts';
import { UsageError } from './command.ts';

export const PROFILE_OPTION = { profile: { type: 'string' } } as const;
const DSH_TIMEOUT_MS = 180_000;

export interface Profile {
  name: string;
  folder: string;
}

/** Without a name: the profile whose folder we run in, as `dsh plugin exec` arranges, or else the only one. */
export function findProfile(given: string | undefined): Profile {
  const root = join(dshHome(), 'profiles');
  const profiles = (existsSync(root) ? readdirSync(root) : [])
    .map((name) => ({ name, folder: join(root, name) }))
    .filter(({ folder }) => existsSync(join(folder, 'package.json')));
  const names = profiles.map(({ name }) => name).join(', ') || 'none';
  if (given === undefined) {
    const here = profiles.find(({ folder }) => profiles.length === 1 || realpathSync(folder) === process.cwd());
    if (!here) throw new UsageError(`--profile is required; the profiles in ${root} are: ${names}`);
    return here;
  }
  const named = profiles.find(({ name }) => name === given);
  if (!named) throw new Error(`there is no profile ${JSON.stringify(given)} in ${root}; the profiles are: ${names}`);
  return named;
}

export function isInBundles({ folder }: Profile): boolean {
  const path = join(folder, 'package.json');
  try {
    return !!JSON.parse(readText(path) ?? '{}').dsh?.profile?.bundles?.includes('dsh-slipstream');
  } catch (error) {
    throw new Error(`cannot read ${path}: ${messageOf(error)}`);
  }
}

class NoDshError extends Error {}

/** Runs the `dsh` on PATH, or else the one that last used this home. Windows has only a script on PATH. */
export function runDsh({ name }: Profile, args: string[]): SpawnSyncReturns<string> {
  const argv = ['--profile', name, ...args];
  const options = { encoding: 'utf8', timeout: DSH_TIMEOUT_MS, maxBuffer: 64e6, input: '' } as const;
  const fromPath = spawnSync('dsh', argv, options);
  if ((fromPath.error as NodeJS.ErrnoException | undefined)?.code !== 'ENOENT') return fromPath;
  const linked = join(dshHome(), 'profiles/node_modules/@deepseek-ai/dsh/lib/bin.js');
  if (!existsSync(linked)) throw new NoDshError('dsh is not on PATH');
  return spawnSync(process.execPath, [linked, ...argv], options);
}

/** Only the line that names the error: the rest can quote the user's config, secrets included. */
export function failureOf({ error, stderr, status }: SpawnSyncReturns<string>): string {
  return error?.message ?? /^\w*Error: (.*)/m.exec(stderr)?.[1] ?? `it exited with ${status}`;
}

/** The profile's rows by id, as dsh composes them, each as its YAML text, and dsh's warnings about them. */
export function composedRows(profile: Profile): { rows: Map<string, string>; warnings: string } {
  const run = runDsh(profile, ['--dump-config']);
  if (run.status !== 0) throw new Error(`dsh cannot read profile ${profile.name}: ${failureOf(run)}`);
  const rows = new Map(run.stdout.split(/^- /m).map((row) => [/^(?: {2})?id: (.*)/m.exec(row)?.[1] ?? '', row]));
  return { rows, warnings: run.stderr };
}

export type RowState =
  'enabled' | 'disabled' | 'set by an expression' | 'not installed' | 'unknown, as dsh is not on PATH';

export function rowState(profile: Profile): RowState {
  try {
    return stateIn(composedRows(profile).rows);
  } catch (error) {
    if (!(error instanceof NoDshError)) throw error;
    return isInBundles(profile) ? 'unknown, as dsh is not on PATH' : 'not installed';
  }
}

export function stateIn(rows: ReadonlyMap<string, string>): RowState {
  const row = rows.get('slipstream');
  if (row === undefined) return 'not installed';
  const disabled = /^ {2}disabled: (.*)/m.exec(row)?.[1]?.trim() ?? 'false';
  if (disabled === 'false' || disabled === 'null') return 'enabled';
  return disabled === 'true' ? 'disabled' : 'set by an expression';
}
