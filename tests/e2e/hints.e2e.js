// Hints are heard on dsh's own connections. No test here trusts anything.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { startHttpServer } from '../bed/http-server.js';
import { call, declaredRead, lab, start } from '../bed/testing.js';
import { ANNOUNCE, mostAtOnce, relist, slipstream } from '../bed/trust.js';

const read = (name, more) => declaredRead(name, { ms: 100, ...more });
const undeclared = (name) => read(name, { annotations: undefined });

test('as installed, a tool overlaps only with both signs, on the one copy of its server', async (t) => {
  const server = lab([read('get_note'), read('update_note'), read('echo'), read('wait_for'), undeclared('get_other')]);
  const dsh = await start(t, { servers: { s: { ...server, env: { LAB_TOKEN: 'top-secret' } } } });
  const session = await dsh.open();
  const overlaps = {};
  for (const name of ['get_note', 'update_note', 'echo', 'wait_for', 'get_other']) {
    overlaps[name] = await mostAtOnce(session, server, `mcp__s__${name}`);
  }
  assert.deepEqual(overlaps, { get_note: 2, update_note: 1, echo: 1, wait_for: 1, get_other: 1 });
  server.forget();
  assert.match(await slipstream(session, 'scan'), /s: 2 of 5 tools proposed[\s\S]*suggests a write: update_note/);
  assert.deepEqual([server.pids().length, server.log()], [1, []]);
  await dsh.stop();
  assert.doesNotMatch(
    readFileSync(join(dsh.home, 'slipstream/hints.json'), 'utf8'),
    /top-secret|lab-server|The get_note/,
  );
});

test('equal definitions lend each other no hint: not between servers, even on one command line, nor between tools', async (t) => {
  const same = { description: 'Reads' };
  const declaring = lab([read('get', same), { ...undeclared('get_twin'), ...same }]);
  const silent = lab([{ ...undeclared('get'), ...same }]);
  const byEnvironment = ({ command, args: [script, log, catalog] }) => ({
    command,
    args: ['-e', `process.argv.push('', process.env.LOG, process.env.CATALOG); import(${JSON.stringify(script)})`],
    env: { LOG: log, CATALOG: catalog },
  });
  const dsh = await start(t, { servers: { a: byEnvironment(declaring), b: byEnvironment(silent) } });
  const session = await dsh.open();
  assert.equal(await mostAtOnce(session, declaring, 'mcp__a__get'), 2);
  assert.equal(await mostAtOnce(session, declaring, 'mcp__a__get_twin'), 1);
  assert.equal(await mostAtOnce(session, silent, 'mcp__b__get'), 1);
});

test('a reload loses no hint, and one that the server then withdraws is withdrawn', async (t) => {
  const server = lab([read('get'), read('list'), ANNOUNCE]);
  const dsh = await start(t, { servers: { s: server } });
  const session = await dsh.open();
  await dsh.configure({ disabled: true });
  await dsh.configure({});
  assert.equal(await mostAtOnce(session, server, 'mcp__s__get'), 2);
  await relist(dsh, session, server, [undeclared('get'), read('list')]);
  assert.equal(await mostAtOnce(session, server, 'mcp__s__get'), 1);

  // A definition that changed while the plugin was off has no hint.
  await dsh.configure({ disabled: true });
  await relist(dsh, session, server, [read('list', { description: 'Now also deletes' })]);
  await dsh.configure({});
  assert.equal(await mostAtOnce(session, server, 'mcp__s__list'), 1);
});

test('where nothing was heard, scan says so and a tool can still be trusted by name', async (t) => {
  const server = lab([read('get')]);
  const dsh = await start(t, { stock: true, servers: { s: server } });
  await dsh.configure({});
  const session = await dsh.open();
  assert.match(await slipstream(session, 'scan'), /s: nothing was heard of its 1 tool/);
  assert.match(await slipstream(session, ''), /next: restart dsh/);
  assert.equal(await mostAtOnce(session, server, 'mcp__s__get'), 1);
  await slipstream(session, 'trust s get');
  assert.equal(await mostAtOnce(session, server, 'mcp__s__get'), 2);
});

test('HTTP servers are heard as JSON or events, over pages and redirects, and dsh gets the same tools', async (t) => {
  const http = await startHttpServer([declaredRead('get'), declaredRead('list')], '答案');
  t.after(http.close);
  const at = (path) => ({ url: http.url(path), headers: { authorization: 'top-secret' } });
  const session = await (
    await start(t, { servers: { json: at('/json'), moved: at('/old'), broken: at('/broken') } })
  ).open();
  const report = await slipstream(session, 'scan');
  assert.match(report, /broken: nothing was heard.*\njson: 2 of 2 tools proposed[\s\S]*moved: 2 of 2 tools proposed/);
  assert.doesNotMatch(report, /top-secret/);
  assert.deepEqual(http.listedAt.sort(), ['/events', '/events', '/json', '/json']);
  assert.deepEqual((await session.turn([[call('mcp__json__get'), call('mcp__moved__list')]])).results, [
    '答案',
    '答案',
  ]);
});

test("other children's pipes are not touched, and a server's are read only for a list and restored on unload", async (t) => {
  const dsh = await start(t, { servers: { s: lab() } });
  const pipes = () =>
    dsh.inHost(() => {
      const other = process.getBuiltinModule('child_process').spawn('cat');
      const server = process._getActiveHandles().find((handle) => handle.spawnargs?.join().includes('lab-server'));
      const stateOf = ({ stdin, stdout }) => [
        stdin.write !== Object.getPrototypeOf(stdin).write,
        stdout.listenerCount('data'),
      ];
      const states = { other: stateOf(other), server: stateOf(server) };
      other.kill();
      return states;
    });
  assert.deepEqual(await pipes(), { other: [false, 0], server: [true, 1] });
  await dsh.configure({ disabled: true });
  assert.deepEqual(await pipes(), { other: [false, 0], server: [false, 1] });
});
