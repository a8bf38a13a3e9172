import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { addPlugin, runCli, runDsh, sidecarPid } from '../bed/cli.js';
import { get, lab, serverRows, start } from '../bed/testing.js';
import { scratch } from '../support/scratch.js';
import { isAlive, until } from '../support/waiting.js';

const home = scratch();
for (const profile of ['headless', 'web']) assert.equal((await addPlugin(home, profile)).code, 0);
const cli = (...args) => runCli(home, ...args, '--profile', 'headless');
const patchOf = (profile) => join(home, 'profiles', profile, 'cordis.patch.yml');
const patch = patchOf('headless');
const initial = readFileSync(patch, 'utf8');
const dumpedRow = async () =>
  /^- id: slipstream\n(?: .*\n)*/m.exec((await runDsh(home, ['--profile', 'headless', '--dump-config'])).out)[0];

test('help, version and exit codes', async () => {
  const outcomes = await Promise.all(
    [
      ['--help'],
      ['--version'],
      ['train', '--help'],
      [],
      ['nope'],
      ['status', '--nope'],
      ['status'],
      ['status', '--profile', '../x'],
    ].map((args) => runCli(home, ...args)),
  );
  assert.deepEqual(
    outcomes.map(({ code }) => code),
    [0, 0, 0, 2, 2, 2, 2, 1],
  );
  assert.match(outcomes[1].out, /^\d+\.\d+\.\d+\n$/);
  assert.match(outcomes[7].out, /no profile "\.\.\/x".*headless, web/);
});

test('disable and enable, as dsh sees them, leave the file as it was', async () => {
  const own = '# mine\r\n- id: slipstream\r\n  config:\r\n    readOnly: !!js "[process.platform]" # why\r\n';
  for (const text of [initial, own]) {
    writeFileSync(patch, text);
    assert.match((await cli('disable')).out, /Now disabled/);
    assert.match(await dumpedRow(), text === own ? /process\.platform[\s\S]*disabled: true/ : /disabled: true/);
    assert.equal(JSON.parse((await cli('status', '--json')).out).enabled, false);
    assert.match((await cli('disable')).out, /Already disabled/);
    assert.equal((await cli('enable')).code, 0);
    assert.equal(readFileSync(patch, 'utf8'), text);
  }
});

test('a change that cannot be made, or that has no effect, is refused and the file stays', async () => {
  for (const [text, homeText, reason] of [
    ['[{id: timer}]', '[]', /not a list with one/],
    [initial, '- id: slipstream\n  disabled: false\n', /still enabled/],
    ['- [', '[]', /failed to parse/],
  ]) {
    writeFileSync(patch, text);
    writeFileSync(join(home, 'cordis.patch.yml'), homeText);
    const { code, out } = await cli('disable');
    assert.match(out, reason);
    assert.deepEqual([code, readFileSync(patch, 'utf8')], [1, text]);
  }
  writeFileSync(patch, initial);
});

test('doctor passes a sound install and names a byte-order mark', async () => {
  assert.equal((await runDsh(home, ['plugin', '--profile', 'headless', 'exec', 'dsh-slipstream', 'doctor'])).code, 0);
  const manifest = join(home, 'profiles/headless/package.json');
  const text = readFileSync(manifest, 'utf8');
  writeFileSync(manifest, `\uFEFF${text}`);
  const { code, out } = await cli('doctor');
  writeFileSync(manifest, text);
  assert.match(out, /FAIL {2}manifest: .*byte-order mark/);
  assert.equal(code, 1);
});

test('doctor finds the mistakes that leave the plugin off or a setting without effect', async () => {
  const server = `- insert: ${JSON.stringify(serverRows({ lab: lab() }))}\n`;
  const mistakes = [
    ['- id: slipstream\n  config: { readonly: [x] }\n', 1, /FAIL {2}config: config\.readonly is not a known key/],
    ['- id: dsh-slipstream\n  config: {}\n', 1, /the id must be slipstream/],
    ['- id: slipstream\n  readOnly: [x]\n', 1, /indent it under config/],
    ['- insert: [{ id: slipstream, name: dsh-slipstream/plugin }]\n', 1, /FAIL {2}config: .*duplicate/],
    [
      '- id: slipstream\n  config: { prefetch: { sidecar: { command: no-such-program } } }\n',
      1,
      /no-such-program could not start/,
    ],
    [
      `${server}- id: slipstream\n  config: { readOnly: get, gate: { parked: lap } }\n`,
      0,
      /full name is mcp__lab__get\n.*group "lap"/,
    ],
  ];
  for (const [text, exitCode, finding] of mistakes) {
    writeFileSync(patch, text);
    const { code, out } = await cli('doctor');
    assert.match(out, finding);
    assert.equal(code, exitCode);
  }
});

for (const profile of ['headless', 'web']) {
  test(`${profile}: scan and trust use the profile's own rows; a running dsh follows them, and disable`, async (t) => {
    const server = lab();
    const [row] = serverRows({ lab: server });
    writeFileSync(
      patchOf(profile),
      `- insert:\n    - ${JSON.stringify(row).replace(/"command":"[^"]*"/, '"command": !!js process.execPath ')}\n`,
    );
    const inProfile = (...args) => runCli(home, ...args, '--profile', profile);
    const session = await (await start(t, { home, profile, stock: true })).open();
    assert.match((await inProfile('scan')).out, /lab: 6 of 9 tools proposed/);
    assert.equal((await inProfile('trust', 'nope')).code, 1);
    assert.equal((await inProfile('trust', 'lab', 'guess')).code, 0);
    assert.match((await inProfile('status')).out, /: enabled\nTrusted: lab \(\d+ tools/);
    await session.turn([[get('a', 100), get('b', 100)]]);
    assert.equal(server.mostAtOnce(), 2);
    const pid = await sidecarPid(session);
    assert.ok(isAlive(pid));
    await inProfile('disable');
    await until(() => !isAlive(pid));
    assert.equal(server.pids().filter(isAlive).length, 1);
  });
}
