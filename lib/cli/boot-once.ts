/** Boots a profile once with an extra row, so that dsh itself resolves its servers and our config. */
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { OneShot, OneShotAnswer } from '../plugin/command/one-shot.ts';
import { readText } from '../state/files.ts';
import { language } from './language.ts';
import { composedRows, failureOf, type Profile, runDsh } from './profile.ts';

/** Rows that would start a task. */
const SILENCED_ROWS = ['headless-startup', 'headless-runner'];

/** The command's text. Throws its error, or why dsh did not start. */
export function bootOnce(profile: Profile, command: OneShot['command'], words: string[]): string {
  const { rows } = composedRows(profile);
  const folder = mkdtempSync(join(tmpdir(), 'dsh-slipstream-'));
  const [entry, overlay, answerPath] = [
    join(folder, 'row.mjs'),
    join(folder, 'overlay.yml'),
    join(folder, 'answer.json'),
  ];
  try {
    const plugin = JSON.stringify(new URL('./plugin.js', import.meta.url));
    writeFileSync(entry, `export { runOneShot as apply, inject } from ${plugin};`);
    const prefix = `dsh plugin --profile ${profile.name} exec dsh-slipstream`;
    const config: OneShot = { command, words, prefix, language, answerPath };
    const silenced = SILENCED_ROWS.filter((id) => rows.has(id)).map((id) => ({ id, disabled: true }));
    const added = { id: 'slipstream-one-shot', name: pathToFileURL(entry).href, config };
    writeFileSync(overlay, JSON.stringify([...silenced, { insert: [added] }]));
    const run = runDsh(profile, ['--patch', overlay, ...(rows.has('web-startup') ? ['--no-open', '--port', '0'] : [])]);
    const answer = readText(answerPath);
    if (answer === undefined) throw new Error(`dsh could not start profile ${profile.name}: ${failureOf(run)}`);
    const { ok, text }: OneShotAnswer = JSON.parse(answer);
    if (!ok) throw new Error(text);
    return text;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
