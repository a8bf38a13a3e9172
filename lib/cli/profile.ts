/** A dsh profile on disk, and the dsh that runs it. */
import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../rules/values.ts';
import { dshHome, readText } from '../state/files.ts';
import { UsageError } from './command.ts';
import { say } from './language.ts';
import { type DshRun, failureOf, runDsh } from './launcher.ts';

export const PROFILE_OPTION = { profile: { type: 'string' } } as const;

export interface Profile {
  name: string;
  folder: string;
}

const profilesFolder = () => join(dshHome(), 'profiles');

/** How the user runs the command line in a profile, for hints. */
export const commandPrefix = (name: string) => `dsh plugin --profile ${name} exec dsh-slipstream`;

function allProfiles(): Profile[] {
  const root = profilesFolder();
  return (existsSync(root) ? readdirSync(root) : [])
    .map((name) => ({ name, folder: join(root, name) }))
    .filter(({ folder }) => existsSync(join(folder, 'package.json')));
}

/** The profile whose folder we run in, as `dsh plugin exec` arranges, or else the only one. */
export function currentProfile(): Profile | undefined {
  return allProfiles().find(({ folder }, _index, all) => all.length === 1 || realpathSync(folder) === process.cwd());
}

/** The profile with that name, or else the current one. Throws if there is none. */
export function findProfile(given: string | undefined): Profile {
  const [root, profiles] = [profilesFolder(), allProfiles()];
  const names = profiles.map(({ name }) => name).join(', ') || say('none', '无');
  if (given === undefined) {
    const here = currentProfile();
    if (!here)
      throw new UsageError(
        say(
          `--profile is required; the profiles in ${root} are: ${names}`,
          `需要 --profile；${root} 中的 profile 有：${names}`,
        ),
      );
    return here;
  }
  const named = profiles.find(({ name }) => name === given);
  if (named) return named;
  const quoted = JSON.stringify(given);
  throw new Error(
    say(
      `there is no profile ${quoted} in ${root}; the profiles are: ${names}`,
      `${root} 中没有 profile ${quoted}；现有：${names}`,
    ),
  );
}

export function isInBundles({ folder }: Profile): boolean {
  const path = join(folder, 'package.json');
  try {
    return !!JSON.parse(readText(path) ?? '{}').dsh?.profile?.bundles?.includes('dsh-slipstream');
  } catch (error) {
    throw new Error(say(`cannot read ${path}: ${messageOf(error)}`, `无法读取 ${path}：${messageOf(error)}`));
  }
}

/** No dsh that we can run knows this profile. */
class NoDshError extends Error {}

/** Throws if there is no dsh. */
export function requireDsh(args: string[], env?: NodeJS.ProcessEnv): DshRun {
  const run = runDsh(args, env);
  if (run) return run;
  throw new NoDshError(
    say('dsh is not on PATH; add the folder that holds its launcher', 'PATH 中没有 dsh；请加入其启动脚本所在的目录'),
  );
}

export function dshVersion(): string {
  const run = requireDsh(['--version']);
  if (run.status !== 0) throw new Error(failureOf(run));
  return run.stdout.trim();
}

/** A profile's rows by id, as dsh composes them, each as its YAML text. */
export type Rows = ReadonlyMap<string, string>;

/** `warnings` are dsh's own, about the rows. */
export function composedRows({ name }: Profile): { rows: Rows; warnings: string } {
  const args = ['--profile', name, '--dump-config'];
  const isDesktop = name.toLowerCase() === 'desktop';
  const run = isDesktop ? runDsh(args) : requireDsh(args);
  if (!run || (isDesktop && run.status !== 0)) {
    throw new NoDshError(
      say(
        'only the Desktop app can start this profile. Type /slipstream in its chat for status, scan and trust; to run doctor on the same dsh, add the plugin to the headless profile too',
        '此 profile 只能由桌面应用启动。请在其对话中输入 /slipstream 来查看状态、scan 和 trust；要在同一个 dsh 上运行 doctor，请把插件也添加到 headless profile',
      ),
    );
  }
  if (run.status !== 0) {
    throw new Error(
      say(`dsh cannot read profile ${name}: ${failureOf(run)}`, `dsh 无法读取 profile ${name}：${failureOf(run)}`),
    );
  }
  const rows = new Map(run.stdout.split(/^- /m).map((row) => [/^(?: {2})?id: (.*)/m.exec(row)?.[1] ?? '', row]));
  return { rows, warnings: run.stderr };
}

export type RowState =
  'enabled' | 'disabled' | 'set by an expression' | 'not installed' | 'unknown, as dsh is not on PATH';

/** The plugin's row: whether it is on, and whether the user has given it any config. */
export function ownRow(profile: Profile): { state: RowState; hasConfig: boolean } {
  try {
    const { rows } = composedRows(profile);
    return { state: stateIn(rows), hasConfig: /^ {2}config:/m.test(rows.get('slipstream') ?? '') };
  } catch (error) {
    if (!(error instanceof NoDshError)) throw error;
    return { state: isInBundles(profile) ? 'unknown, as dsh is not on PATH' : 'not installed', hasConfig: false };
  }
}

export function stateIn(rows: Rows): Exclude<RowState, `unknown${string}`> {
  const row = rows.get('slipstream');
  if (row === undefined) return 'not installed';
  const disabled = /^ {2}disabled: (.*)/m.exec(row)?.[1]?.trim() ?? 'false';
  if (disabled === 'false' || disabled === 'null') return 'enabled';
  return disabled === 'true' ? 'disabled' : 'set by an expression';
}
