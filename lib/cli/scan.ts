/** `scan`, `trust` and `untrust`: boot the profile once with an extra row, so that dsh resolves its own servers. */
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { parseArgs } from 'node:util';
import { readText } from '../common/files.ts';
import type { OneShot, OneShotAnswer } from '../plugin/one-shot.ts';
import { type Command, UsageError } from './command.ts';
import { composedRows, failureOf, findProfile, PROFILE_OPTION, type Profile, runDsh } from './profile.ts';

/** Rows that would start work of their own. */
const SILENCED_ROWS = ['headless-startup', 'headless-runner', 'slipstream'];

export const scan = inProfile('scan', '[SERVER...]', "Ask the profile's MCP servers which tools are read-only");
export const trust = inProfile(
  'trust',
  'SERVER [TOOL...] [guess]',
  'Accept the proposed tools, or those named, as read-only',
);
export const untrust = inProfile('untrust', 'SERVER', 'Take that back');

function inProfile(command: OneShot['command'], operands: string, summary: string): Command {
  return {
    usage: `${operands} [--profile NAME]`,
    summary,
    run(args) {
      const { values, positionals } = parseArgs({ args, options: PROFILE_OPTION, allowPositionals: true });
      if (command !== 'scan' && !positionals.length) throw new UsageError(`${command} needs a server's name`);
      const { ok, text } = bootOnce(findProfile(values.profile), command, positionals);
      if (!ok) throw new Error(text);
      console.log(text);
      return 0;
    },
  };
}

function bootOnce(profile: Profile, command: OneShot['command'], words: string[]): OneShotAnswer {
  const rows = composedRows(profile);
  const folder = mkdtempSync(join(tmpdir(), 'dsh-slipstream-'));
  const [entry, overlay, answerPath] = [
    join(folder, 'row.mjs'),
    join(folder, 'overlay.yml'),
    join(folder, 'answer.json'),
  ];
  try {
    writeFileSync(
      entry,
      `export { runOneShot as apply } from ${JSON.stringify(new URL('./plugin.js', import.meta.url))};`,
    );
    const config: OneShot = {
      command,
      words,
      prefix: `dsh plugin --profile ${profile.name} exec dsh-slipstream`,
      answerPath,
    };
    const silenced = SILENCED_ROWS.filter((id) => rows.has(id)).map((id) => ({ id, disabled: true }));
    const added = { id: 'slipstream-one-shot', name: pathToFileURL(entry).href, config };
    writeFileSync(overlay, JSON.stringify([...silenced, { insert: [added] }]));
    const run = runDsh(profile, ['--patch', overlay, ...(rows.has('web-startup') ? ['--no-open', '--port', '0'] : [])]);
    const answer = readText(answerPath);
    if (answer === undefined) throw new Error(`dsh could not start profile ${profile.name}: ${failureOf(run)}`);
    return JSON.parse(answer);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
