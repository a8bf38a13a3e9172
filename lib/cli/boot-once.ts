/** Boots a profile once with an extra row, so that dsh itself resolves its servers and our config. */
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { OneShot, OneShotAnswer } from '../plugin/command/one-shot.ts';
import { readText } from '../state/files.ts';
import { language, say } from './language.ts';
import { failureOf } from './launcher.ts';
import { commandPrefix, composedRows, type Profile, type Rows, requireDsh } from './profile.ts';

/** Rows that would start a task. */
const SILENCED_ROWS = ['headless-startup', 'headless-runner'];

/** Changes to the profile and the environment, for this boot only. */
export interface BootChanges {
  /** If the caller has them already. */
  rows?: Rows;
  patches?: object[];
  env?: NodeJS.ProcessEnv;
}

/** The command's text. Throws its error, or why dsh did not start. */
export function bootOnce(
  profile: Profile,
  command: OneShot['command'],
  words: string[],
  changes: BootChanges = {},
): string {
  const { name } = profile;
  const { rows = composedRows(profile).rows, patches = [], env } = changes;
  const folder = temporaryFolder();
  const entry = join(folder, 'row.mjs');
  const overlay = join(folder, 'overlay.yml');
  const answerPath = join(folder, 'answer.json');
  const plugin = JSON.stringify(new URL('./plugin.js', import.meta.url));
  writeFileSync(entry, `export { runOneShot as apply, inject } from ${plugin};`);
  const config: OneShot = { command, words, prefix: commandPrefix(name), language, answerPath };
  const silenced = SILENCED_ROWS.filter((id) => rows.has(id)).map((id) => ({ id, disabled: true }));
  const added = { id: 'slipstream-one-shot', name: pathToFileURL(entry).href, config };
  writeFileSync(overlay, JSON.stringify([...silenced, ...patches, { insert: [added] }]));
  const webArgs = rows.has('web-startup') ? ['--no-open', '--port', '0'] : [];
  const run = requireDsh(['--profile', name, '--patch', overlay, ...webArgs], {
    ...env,
    DSH_TELEMETRY_DISABLED: '1',
  });
  const written = readText(answerPath);
  const answer: OneShotAnswer | undefined = written && JSON.parse(written);
  // When another row fails to load, our command fails too, but only dsh knows why.
  if (!answer || (!answer.ok && run.status !== 0)) {
    throw new Error(
      say(`dsh could not start profile ${name}: ${failureOf(run)}`, `dsh 无法启动 profile ${name}：${failureOf(run)}`),
    );
  }
  if (!answer.ok) throw new Error(answer.text);
  return answer.text;
}

/** A new folder that is removed when the command ends. */
export function temporaryFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), 'dsh-slipstream-'));
  process.once('exit', () => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  return folder;
}
