import assert from 'node:assert/strict';
import { chmodSync, chownSync, linkSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { addPlugin, run, runCli, runDsh, sidecarPid } from '../bed/cli.js';
import { NODE, PROJECT } from '../bed/install.js';
import { declaredRead, environment, get, lab, serverRows, start } from '../bed/testing.js';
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

test("disable keeps the patch file's mode, owner and other names", async () => {
  writeFileSync(patch, initial);
  chmodSync(patch, 0o666);
  if (process.getuid() === 0) chownSync(patch, 1234, 5678);
  const traits = () => ['mode', 'uid', 'gid'].map((trait) => statSync(patch)[trait]);
  const before = traits();
  assert.match((await cli('disable')).out, /Now disabled/);
  assert.deepEqual(traits(), before);
  const otherName = join(scratch(), 'linked.yml');
  linkSync(patch, otherName);
  await cli('enable');
  assert.equal(readFileSync(otherName, 'utf8'), initial);
  rmSync(otherName);
});

test("the language is the profile's, then dsh's, then the system's", async (t) => {
  const settings = join(home, 'settings.yaml');
  t.after(() => rmSync(settings, { force: true }));
  const isChinese = async (LC_ALL) => {
    const args = [join(PROJECT, 'dist/cli.js'), 'scan', '--help', '--profile', 'headless'];
    return /只读/.test((await run(NODE, args, { env: { ...environment(home), LC_ALL } })).out);
  };
  writeFileSync(patch, '# - id: slipstream\n#   config: { language: zh }\n[]\n');
  assert.deepEqual([await isChinese('C'), await isChinese('zh_CN.UTF-8')], [false, true]);
  writeFileSync(settings, 'theme:\r\n  preference: dark\r\nlocale:\r\n  preference: "zh"\r\n');
  assert.equal(await isChinese('C'), true);
  writeFileSync(patch, '- id: slipstream\n  config:\n    language: en\n');
  assert.equal(await isChinese('zh_CN.UTF-8'), false);
});

test('status says that a wrong config leaves the plugin off, and how to turn a disabled one on', async () => {
  writeFileSync(patch, '- id: slipstream\n  config: { loop: { maxParalelToolCalls: 3 } }\n');
  assert.match(
    (await cli('status')).out,
    /headless: off, as its config is wrong\nconfig\.loop\.maxParalelToolCalls is not/,
  );
  const { enabled, configError } = JSON.parse((await cli('status', '--json')).out);
  assert.equal(enabled, false);
  assert.match(configError, /maxParalelToolCalls/);
  writeFileSync(patch, '- id: slipstream\n  config: { loop: { maxParallelToolCalls: 3 } }\n');
  assert.match((await cli('status')).out, /headless: enabled\nTrusted: nothing/);
  writeFileSync(patch, '- id: slipstream\n  disabled: true\n');
  assert.match(
    (await cli('status')).out,
    /: disabled\nTo turn it on: dsh plugin --profile headless exec dsh-slipstream enable\n/,
  );
});

test('status counts a tool once, and never one whose grant has lapsed, even with the plugin off', async () => {
  const tools = ['get_a', 'get_b'].map((name) => declaredRead(name));
  const useServer = (server) =>
    writeFileSync(patch, JSON.stringify([{ insert: serverRows({ s: server }) }, { id: 'slipstream', disabled: true }]));
  useServer(lab(tools));
  assert.match((await cli('trust', '--all', 'guess')).out, /Trusted 2 tools of s /);
  const upgraded = lab(tools);
  useServer(upgraded);
  await cli('trust', 's', 'get_a');
  upgraded.setTools([tools[0], { ...tools[1], description: 'Changed' }]);
  const { trusted, lapsed } = JSON.parse((await cli('status', '--json')).out);
  assert.deepEqual(trusted, [{ server: 's', tool: 'mcp__s__get_a', guess: false }]);
  assert.deepEqual(lapsed, [{ server: 's', tool: 'mcp__s__get_b', reason: 'changed' }]);
  assert.match((await cli('status')).out, /Trusted: s \(1 tool, 0 for guesses\)\ns: trust in 1 tool lapsed.*: get_b\n/);
  await cli('untrust', 's');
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
