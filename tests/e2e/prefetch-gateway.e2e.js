// Prefetch in a real dsh with our own gateway: learning, training, and the modes that register its tools.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { runCli, sidecarPid } from '../bed/cli.js';
import { bash, call, everything, gate, get, LAB_READS, lab, start, toolNames, withPlugin } from '../bed/testing.js';
import { scratch } from '../support/scratch.js';
import { isAlive, until } from '../support/waiting.js';

const ticketServer = () =>
  lab([
    {
      name: 'get_ticket',
      ms: 40,
      inputSchema: { type: 'object', properties: { key: { type: 'string' } }, required: ['key'] },
    },
  ]);

test('our gateway learns a lookup, keeps it over a killed dsh, and stores no value', async (t) => {
  const tickets = ticketServer();
  const settings = { readOnly: 'mcp__desk__*', prefetch: { tools: 'mcp__desk__*', minLatencyMs: 20 } };
  const place = { home: scratch(), config: settings, servers: { desk: tickets } };
  const ask = (host, number, ...before) =>
    host.turn([[...before, call('mcp__desk__get_ticket', { key: `TCK-${number}` })]], {
      prompt: `Please check ticket TCK-${number} for me`,
    });
  const first = await start(t, place);
  for (let number = 48_210; number < 48_225; number++) await ask(first, number);
  const pid = await sidecarPid(await first.open());
  await first.stop('SIGKILL');
  await until(() => !isAlive(pid));

  tickets.forget();
  const second = await start(t, place);
  const { results } = await ask(second, 77_001, tickets.reaches('end TCK-77001'));
  assert.deepEqual([results, tickets.started()], [['get_ticket {"key":"TCK-77001"}'], ['TCK-77001']]);
  await second.stop();
  const state = join(place.home, 'slipstream');
  for (const name of readdirSync(state, { recursive: true }).filter((file) => file.endsWith('.json'))) {
    assert.doesNotMatch(readFileSync(join(state, name), 'utf8'), /TCK-|Please check/);
  }

  await t.test("train reads the real host's session logs", async () => {
    const { code, out } = await runCli(place.home, 'train');
    assert.equal(code, 0, out);
    assert.match(
      out,
      /Learned from 13 sessions and held back 3.*the 1 tool allowed for guesses[\s\S]*candidate: [1-3] of 3 calls/,
    );
  });

  await t.test('a tool that is gone shows as drift', async (inner) => {
    tickets.setTools([{ name: 'get_other', inputSchema: { type: 'object' } }]);
    const session = await (await start(inner, place)).open();
    await session.turn(['Hi.']);
    await until(async () =>
      /drift, learned but gone: mcp__desk__get_ticket/.test((await session.command('/slipstream')).text),
    );
    assert.match((await runCli(place.home, 'doctor')).out, /catalog: drift.*mcp__desk__get_ticket/);
  });
});

test('train learns a parked tool under its full name, and nothing that does not exist', async (t) => {
  const host = await start(t, { config: { gate: { parked: 'desk' } }, servers: { desk: ticketServer() } });
  for (let number = 100; number < 110; number++) {
    const [right, mistyped] = ['get_ticket', 'gte_ticket'].map((tool) =>
      gate('call', { tool, arguments: { key: `T-${number}` } }),
    );
    await host.turn([right, [mistyped, call('made_up'), gate('status')]], { prompt: `Check T-${number}` });
  }
  await host.stop();
  const name = /Promoted the candidate as (.+)\./.exec((await runCli(host.home, 'train')).out)[1];
  const { tools } = JSON.parse(readFileSync(join(host.home, 'slipstream', 'models', `${name}.json`), 'utf8')).data;
  assert.deepEqual(
    tools.map((tool) => [tool.name, tool.calls]),
    [['mcp__desk__get_ticket', 10]],
  );
});

test("tools mode: the upstream's allowed tools are prefetched", async (t) => {
  const { command, args, ...tickets } = ticketServer();
  const prefetch = { mode: 'tools', toolPrefix: 'p_', tools: 'p_get_*', minLatencyMs: 20, upstream: { command, args } };
  const host = await start(t, { config: { prefetch } });
  await until(() => host.inHost(({ ctx }) => !!ctx.tools.get('p_get_ticket')));
  let number = 48_210;
  const score = async (session) => {
    const [, guesses = 0, hits = 0] =
      /upstream guesses: (\d+), hits (\d+)/.exec((await session.command('/slipstream')).text) ?? [];
    return { guesses: Number(guesses), hits: Number(hits) };
  };
  /** Asks for a new ticket, and resolves to whether a guess answered. `before` gives what the model does first. */
  const isHit = async (before) => {
    const [key, session] = [`TCK-${number++}`, await host.open()];
    const { hits } = await score(session);
    const script = [[...before(key), call('p_get_ticket', { key })]];
    const { results } = await session.turn(script, { prompt: `Please check ticket ${key} for me` });
    assert.equal(results.at(-1), `get_ticket {"key":"${key}"}`);
    return (await score(session)).hits > hits;
  };
  const guessDone = (key) => tickets.reaches(`end ${key}`);
  for (let round = 0; round < 6; round++) await isHit(() => []);

  assert.equal(await isHit((key) => [guessDone(key)]), true);
  assert.equal(await isHit((key) => [guessDone(key), bash('touch changed')]), false, 'a write voids the guess');

  await withPlugin(undefined, host, 'policy', (scope) =>
    scope.on('tools/pre-execute', () => ({ kind: 'deny', reason: 'no' })),
  );
  const session = await host.open();
  const before = await score(session);
  for (const key of ['TCK-90001', 'TCK-90002']) {
    await session.turn([call('p_get_ticket', { key })], { prompt: `Please check ticket ${key} for me` });
  }
  assert.deepEqual(await score(session), before, 'a guess must not get past policy');
});

test("tools mode: the gateway's tools and its upstream's are native, and a session cannot name another", async (t) => {
  const host = await start(t, { config: { prefetch: { mode: 'tools', toolPrefix: 'p_', upstream: everything() } } });
  await until(() => host.inHost(({ ctx }) => !!ctx.tools.get('p_echo')));
  const { results } = await host.turn([
    call('p_echo', { message: 'hi' }),
    call('p_gw_stats'),
    call('p_gw_reset', { session_id: '' }),
  ]);
  assert.deepEqual([results[0], JSON.parse(results[1]).calls], ['Echo: hi', 1]);
  assert.doesNotMatch(results[2], /^Error/);
  assert.equal(await host.inHost(({ ctx }) => ctx.tools.get('p_echo').annotations.readOnlyHint), true);
});

test("tools mode: proxied calls are learned and scored in the caller's own session", async (t) => {
  const upstream = lab([{ name: 'lookup', inputSchema: { type: 'object' }, annotations: { readOnlyHint: true } }]);
  const { command, args } = upstream;
  const host = await start(t, { config: { prefetch: { mode: 'tools', upstream: { command, args } } } });
  const [mine, other] = [await host.open(), await host.open()];
  const predict = call('gw_predict_next', { session_id: mine.id });
  await mine.turn([predict]);
  const { results } = await other.turn([
    call('lookup', { key: 'OTHER-4821' }),
    ...Array(6).fill([predict, call('lookup', { key: 'OTHER-4821' })]),
  ]);
  assert.equal(JSON.parse(results.at(-2)).predictions[0].tool, 'lookup');
  assert.doesNotMatch((await mine.turn([predict])).results[0], /OTHER/);
});

test('both mode: the first request has the tools, and calls are observed', async (t) => {
  const host = await start(t, {
    config: { ...LAB_READS, prefetch: { mode: 'both', tools: 'mcp__lab__get' } },
    servers: { lab: lab() },
  });
  const { requests, results } = await host.turn([get('a'), call('gw_stats')]);
  assert.ok(toolNames(requests[0]).includes('gw_predict_next'));
  assert.equal(JSON.parse(results[1]).calls, 1);
});

test('probe mode logs the agent and whether it had a user message, and no text', async (t) => {
  const host = await start(t, { config: { ...LAB_READS, prefetch: { mode: 'probe' } }, servers: { lab: lab() } });
  const session = await host.open();
  await session.turn([get('a')], { prompt: 'Private words' });
  assert.equal(host.output(), `dsh-slipstream: probe: agent ${session.id}, user message found\n`);
});
