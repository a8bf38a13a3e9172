// Servers that refuse or queue concurrent calls must give every result that they give stock dsh.
import assert from 'node:assert/strict';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { call, declaredRead, lab, program, start } from '../bed/testing.js';
import { scratch } from '../support/scratch.js';

const searchServer = (traits) => lab([declaredRead('search', { ms: 150, reply: 'found {key}', ...traits })]);
const searches = (server, keys) => [...keys].map((key) => call(`mcp__${server}__search`, { key }));
const found = (keys) => [...keys].map((key) => `found ${key}`);
const limitsPath = ({ home }) => join(home, 'slipstream/server-limits.json');
const TRUSTED = { readOnly: 'mcp__*' };

function limitOf(dsh, server) {
  const limits = existsSync(limitsPath(dsh)) ? JSON.parse(readFileSync(limitsPath(dsh), 'utf8')).data : [];
  return limits.find((limit) => limit.server === server);
}

for (const [mode, config] of Object.entries({ trusted: TRUSTED, 'as installed': {} })) {
  const servers = {
    locked: searchServer({ atOnce: 1 }),
    pair: searchServer({ atOnce: 2, ms: 400 }),
    limited: searchServer({ gapMs: 300, ms: 350 }),
    slow: { ...searchServer({ workers: 1, ms: 400 }), settings: { toolCallTimeoutMs: 1400 } },
    queued: searchServer({ workers: 1, ms: 300 }),
    plain: lab(),
  };
  const dsh = await start(null, { config, servers });

  for (const [name, atOnce] of Object.entries({ locked: 1, pair: 2, limited: 1 })) {
    test(`${mode}: the ${name} server gives all five results, and is not refused again`, async () => {
      assert.deepEqual((await dsh.turn([searches(name, 'abcde')])).results, found('abcde'));
      assert.ok(servers[name].events().some((event) => event.startsWith('refuse')));
      servers[name].forget();
      assert.deepEqual((await dsh.turn([searches(name, 'fgh')])).results, found('fgh'));
      assert.deepEqual([servers[name].log().length, servers[name].mostAtOnce()], [6, atOnce]);
    });
  }

  test(`${mode}: calls that time out in a queue are sent again alone`, async () => {
    assert.deepEqual((await dsh.turn([searches('slow', 'abcdef')])).results, found('abcdef'));
    assert.ok(servers.slow.started().length > 6);
    assert.equal(limitOf(dsh, 'slow').atOnce, 1);
  });

  test(`${mode}: a queue is learned even when nothing fails`, async () => {
    await dsh.turn([searches('queued', 'abcde')]);
    assert.ok(servers.queued.mostAtOnce() > 1);
    servers.queued.forget();
    await dsh.turn([searches('queued', 'fg')]);
    assert.equal(servers.queued.mostAtOnce(), 1);
  });

  test(`${mode}: a real error is sent once more, reaches the model, and lowers nothing`, async () => {
    const batch = [call('mcp__plain__get', { key: 'a', ms: 300 }), call('mcp__plain__get_error', { key: 'e' })];
    assert.deepEqual((await dsh.turn([batch])).results, ['no a', 'Error: cannot get e']);
    assert.deepEqual([servers.plain.started(), limitOf(dsh, 'plain')], [['a', 'e', 'e'], undefined]);
  });
}

test('a limit survives a restart; once it lapses the server is tried again, and a relapse lasts longer', async (t) => {
  const server = searchServer({ atOnce: 1 });
  const place = { home: scratch(), config: TRUSTED, servers: { s: server } };
  const refusalsIn = async (dsh) => {
    server.forget();
    assert.deepEqual((await dsh.turn([searches('s', 'ab')])).results, found('ab'));
    return server.events().filter((event) => event.startsWith('refuse')).length;
  };
  assert.equal(await refusalsIn(await start(t, place)), 1);
  const dsh = await start(t, place);
  assert.equal(await refusalsIn(dsh), 0);
  const first = limitOf(dsh, 's');
  writeFileSync(limitsPath(dsh), JSON.stringify({ version: 1, data: [{ ...first, until: Date.now() - 1 }] }));
  assert.equal(await refusalsIn(dsh), 1);
  assert.ok(limitOf(dsh, 's').until > first.until + 2 * 86_400_000);
});

test('a queue that was only suspected is forgotten when a lone call takes as long', async (t) => {
  const server = lab();
  const dsh = await start(t, { config: TRUSTED, servers: { s: server } });
  const batch = [500, 1000, 1500, 2000].map((ms) => call('mcp__s__get', { key: `${ms}`, ms }));
  await dsh.turn([batch]);
  assert.equal(limitOf(dsh, 's').atOnce, 1);
  await dsh.turn([batch[2]]);
  assert.equal(limitOf(dsh, 's'), undefined);
});

test("one agent's overlap costs another agent no result", async (t) => {
  const server = searchServer({ atOnce: 2, ms: 500 });
  const dsh = await start(t, { config: TRUSTED, servers: { s: server } });
  const turns = await Promise.all([
    dsh.turn([searches('s', 'abcd')]),
    dsh.turn([[server.reaches('start b'), ...searches('s', 'x')]]),
  ]);
  assert.deepEqual(
    turns.map(({ results }) => results),
    [found('abcd'), found('x')],
  );
});

test('a read that started early in a response that broke does not cost the next attempt its result', async (t) => {
  const limited = { gapMs: 2000, reply: 'found {key}' };
  const servers = Object.fromEntries(
    ['search', 'save'].map((name) => [name, lab([declaredRead('search', limited), declaredRead('save', limited)])]),
  );
  const dsh = await start(t, { config: { readOnly: ['mcp__search__search', 'mcp__save__search'] }, servers });
  for (const [name, server] of Object.entries(servers)) {
    const broken = [...searches(name, 'a'), server.reaches('start a'), { abort: true }];
    assert.deepEqual((await dsh.turn([broken, call(`mcp__${name}__${name}`, { key: 'b' })])).results, found('b'), name);
  }
});

test('a cancel ends the wait for a resend, and nothing more is sent', async (t) => {
  const server = searchServer({ atOnce: 1, ms: 60_000 });
  const session = await (await start(t, { config: TRUSTED, servers: { s: server } })).open();
  const turn = session.turn([searches('s', 'ab')]);
  await server.reaches('refuse b')();
  await session.cancel();
  assert.deepEqual([(await turn).reason.kind, server.started()], ['aborted', ['a']]);
});

test("Code Mode: a program's reads are sent again too", async (t) => {
  const servers = { s: searchServer({ atOnce: 1 }) };
  const dsh = await start(t, { config: TRUSTED, servers, env: { DSH_TOOLS_MODE: 'code' } });
  const code = `
    const results = await Promise.all([...'abc'].map((key) => tools.mcp__s__search({ key })));
    return results.map(({ content }) => content[0].text).join();`;
  assert.deepEqual((await dsh.turn([program(code)])).results, [found('abc').join()]);
});
