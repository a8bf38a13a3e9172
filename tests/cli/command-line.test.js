import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { writeFiles } from '../bed/index.js';
import { busyDay, writeLedger } from '../support/ledgers.js';
import { scratch } from '../support/scratch.js';
import { source } from '../support/source.js';

const { chatReport } = await source('lib/plugin/command/report.ts');
const { sayIn } = await source('lib/rules/language.ts');
const CLI = fileURLToPath(new URL('../../dist/cli.js', import.meta.url));

/** There is no dsh on this PATH. */
function cli(home, args, LC_ALL = 'en_US.UTF-8') {
  const env = { DSH_HOME: home, LC_ALL, PATH: home };
  const { status, stdout, stderr } = spawnSync(process.execPath, [CLI, ...args], { env, cwd: home, encoding: 'utf8' });
  return { code: status, out: stdout + stderr };
}

function homeWith(days, figuresOf) {
  const home = scratch();
  writeLedger(home, days, figuresOf);
  return home;
}
const json = (home, ...args) => JSON.parse(cli(home, ['report', '--json', ...args]).out);

test('help, version and exit codes, in any letter case and both languages', () => {
  const home = scratch();
  writeFiles(home, { 'profiles/a/package.json': '{}', 'profiles/b/package.json': '{}' });
  for (const [args, code, pattern, locale] of [
    [['--help'], 0, /report \[--since 7d\]/],
    [['HELP', 'Doctor'], 0, /^Usage: dsh-slipstream doctor/],
    [['train', '--help'], 0, /^用法：dsh-slipstream train/, 'zh_CN.UTF-8'],
    [['--version'], 0, /^\d+\.\d+\.\d+\n$/],
    [['Report', '--profile', 'a'], 0, /^Nothing recorded since/],
    [[], 2, /a command is required/],
    [['reprot'], 2, /unknown command "reprot"; nearest: report/],
    [['docter'], 2, /未知命令 "docter"；最接近的是：doctor/, 'zh_CN.UTF-8'],
    [['status', '--nope'], 2, /--nope/],
    [['status'], 2, /--profile is required/],
    [['status', '--profile', '../x'], 1, /no profile "\.\.\/x".*a, b/],
    [['doctor', '--profile', 'a'], 1, /FAIL {2}dsh: dsh is not on PATH/],
    [['report', '--html', 'missing/page.html'], 1, /cannot write the page/],
  ]) {
    const outcome = cli(home, args, locale);
    assert.match(outcome.out, pattern);
    assert.equal(outcome.code, code, `${args}`);
  }
});

test('a user of the Desktop app is told what to do instead', () => {
  const home = scratch();
  writeFiles(home, { 'profiles/desktop/package.json': '{}' });
  assert.match(cli(home, ['scan']).out, /only the Desktop app can start this profile\. Type \/slipstream/);
});

test('savedMs is the gains less the costs, over the period asked for', () => {
  const home = homeWith(30, () => ({ totals: { steps: 1, overlapMs: 900, connectionMs: -100, findMs: 300 } }));
  const { savedMs, days } = json(home);
  assert.deepEqual([savedMs, days.length], [3500, 7]);
  const dayCounts = ['1d', '24h', '2W', 'all', '9999d', days[5].day].map(
    (since) => json(home, '--since', since).days.length,
  );
  assert.deepEqual(dayCounts, [1, 2, 14, 30, 30, 2]);
  for (const since of ['0d', '7', '2026-02-30', '2999-01-01']) {
    const { code, out } = cli(home, ['report', '--since', since]);
    assert.deepEqual([code, out.includes(`received "${since}"`)], [2, true]);
  }
});

test('the advice is the action that would gain most, and not one that was already taken', () => {
  const tool = (server, counts) => [`mcp__${server}__get`, { calls: 9, ...counts }];
  const adviceFor = (tools, totals) => json(homeWith(1, () => ({ tools, totals: { steps: 1, ...totals } }))).advice;
  const small = tool('small', { trustGainMs: 2000, parkedCalls: 9 });
  assert.equal(adviceFor([tool('a', { trustGainMs: 900 })]), null);
  assert.equal(adviceFor([tool('a;rm', { trustGainMs: 9000 })]), null);
  assert.equal(adviceFor([small, tool('big', { likelyGainMs: 5000 })]).action, 'trust-likely');
  assert.equal(adviceFor([small, tool('big', { trustGainMs: 5000, trustedCalls: 1 })]).server, 'small');
  assert.deepEqual(adviceFor([small], { findMs: 4000 }), { action: 'mount', server: 'small', gainMs: 4000 });
  assert.equal(adviceFor([tool('a', { hits: 1, wasted: 40 })]).action, 'stop-guessing');
  assert.equal(adviceFor([tool('a', { trustedCalls: 9, waitedMs: 60_000 })]).action, 'guess');
});

test("the text fits the chat's box, and a tool's name stays text in it and in the page", () => {
  const names = ['mcp__a__get', '<script>alert(1)</script>', '"><img src=x>', '\u001b[2J\u202e', 'x'.repeat(128)];
  const home = homeWith(365, () => busyDay(1, names));
  process.env.DSH_HOME = home;
  for (const locale of ['en_US.UTF-8', 'zh_CN.UTF-8']) {
    const lines = chatReport(['--since', 'all'], { say: sayIn(locale.slice(0, 2)) }).split('\n');
    assert.ok(lines.length <= 15 && lines[0].length <= 95, lines.join('\n'));
    for (const line of lines)
      assert.ok(line.replace(/\p{Script=Han}/gu, '..').length <= 90 && !/\p{C}/u.test(line), line);
    assert.equal(cli(home, ['report', '--since', 'all', '--html', 'page.html'], locale).code, 0);
    const page = readFileSync(join(home, 'page.html'), 'utf8');
    assert.match(page, /&#60;script&#62;alert/);
    assert.doesNotMatch(page, /<script|<img|<link|https?:|url\(|\u202e|NaN|undefined/);
  }
});

test('a period given to report without --since is refused, with the options', () => {
  assert.throws(() => chatReport(['30d'], { say: sayIn('en') }), /only options \(--since 7d.*received "30d"/);
});
