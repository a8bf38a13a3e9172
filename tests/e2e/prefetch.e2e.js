import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { runCli, sidecarPid } from '../bed/cli.js';
import { NODE } from '../bed/install.js';
import { call, everything, get, LAB_READS, lab, put, start, subagent, toolNames, withPlugin } from '../bed/testing.js';
import { scratch } from '../support/scratch.js';
import { isAlive, until } from '../support/waiting.js';

function foreignSidecar() {
  const env = { PREDICTIONS: join(scratch(), 'predictions'), LOG: join(scratch(), 'log') };
  const set = (value) => writeFileSync(env.PREDICTIONS, JSON.stringify(value));
  set([]);
  const lines = () => (existsSync(env.LOG) ? readFileSync(env.LOG, 'utf8').split('\n').slice(0, -1) : []);
  return {
    program: { command: NODE, args: [fileURLToPath(new URL('../bed/sidecar.js', import.meta.url))], env },
    set,
    predict: (...calls) => set(calls.map(({ name, args }) => ({ tool: name, arguments: args, probability: 0.9 }))),
    received: (name) => lines().flatMap((line) => (JSON.parse(line).name === name ? JSON.parse(line).arguments : [])),
  };
}

const [server, sidecar] = [lab(), foreignSidecar()];
const prefetch = { tools: ['mcp__lab__*', '!mcp__lab__get_all'], minLatencyMs: 30, sidecar: sidecar.program };
const config = { ...LAB_READS, prefetch };
const dsh = await start(null, { config, servers: { lab: server } });
const pause = () => sleep(250);
const slow = (key) => get(key, 60);

beforeEach(() => {
  sidecar.predict();
  server.forget();
});

test('the sidecar starts at the first request, with no secret, and a tool is guessed only once measured slow', async () => {
  assert.deepEqual(sidecar.received('boot'), []);
  sidecar.predict(slow('guess'));
  const { requests } = await dsh.turn([
    [() => until(() => sidecar.received('gw_predict_next').length), pause, slow('first')],
    [server.reaches('end guess'), 'Done.'],
  ]);
  assert.deepEqual(server.started(), ['first', 'guess']);
  assert.ok(!toolNames(requests[0]).some((name) => name.includes('gw_')));
  const [{ env }] = sidecar.received('boot');
  assert.deepEqual([env.DEEPSEEK_API_KEY, env.DSH_HOME], [undefined, dsh.home]);
  const flagged = sidecar
    .received('gw_register_tools')
    .map(({ tools }) => tools.flatMap((tool) => (tool.prefetch ? tool.name : [])));
  assert.deepEqual(flagged, [[], ['mcp__lab__get']]);
});

test('a right guess is served once, and a wrong one is aborted when the response ends', async () => {
  sidecar.predict(slow('right'), get('wrong', 60_000));
  const session = await dsh.open();
  const reordered = call('mcp__lab__get', { ms: 60, key: 'right' });
  const { results } = await session.turn([
    [server.reaches('end right'), server.reaches('start wrong'), () => sidecar.predict(), reordered],
  ]);
  await server.reaches('cancel wrong')();
  assert.deepEqual([results, server.started()], [['no right'], ['right', 'wrong']]);
  assert.match((await session.command('/slipstream')).text, /Guesses: 2, hits 1, wasted 1/);
});

test('a guess is not served after a write, nor in a later step', async () => {
  sidecar.predict(slow('k'));
  const { results } = await dsh.turn([[server.reaches('end k'), () => sidecar.predict(), put('k', 'new'), slow('k')]]);
  assert.equal(results[1], 'new');
  server.forget();
  sidecar.predict(slow('m'));
  const later = await dsh.turn([[server.reaches('end m'), () => sidecar.predict(), put('m', 'newer')], slow('m')]);
  assert.equal(later.results[1], 'newer');
});

test('a sidecar cannot make us run a writer, an unlisted tool, nonsense, or more than the limit', async () => {
  const offers = [
    put('evil', 'x'),
    call('bash', { command: 'ls' }),
    call('mcp__lab__get_all'),
    ...['1', '2', '3', '4'].map(slow),
  ];
  sidecar.set([
    null,
    { tool: 7 },
    { tool: 'mcp__lab__get' },
    ...offers.map(({ name, args }) => ({ tool: name, arguments: args })),
  ]);
  await dsh.turn([[server.reaches('end 3'), pause, 'Done.']]);
  assert.deepEqual(server.started(), ['1', '2', '3']);
});

test('policy is asked afresh for a claimed guess, and a guess never prompts', async (t) => {
  await withPlugin(t, dsh, 'policy', (scope) => {
    let asked = 0;
    scope.on('tools/pre-execute', (exec, next) => {
      if (exec.arguments.key === 'needs-approval') return { kind: 'ask' };
      return ++asked > 1 ? { kind: 'deny', reason: 'not any more' } : next();
    });
  });
  sidecar.predict(slow('needs-approval'), slow('a'));
  const { results } = await dsh.turn([[server.reaches('end a'), () => sidecar.predict(), slow('a')]]);
  assert.deepEqual([results, server.started()], [['Error: not any more'], ['a']]);
  assert.deepEqual(await dsh.inHost((host) => host.notes.prompts), []);
});

test('nothing is guessed beside a guard', async (t) => {
  await withPlugin(t, dsh, 'guard', (scope) => scope.tools.guard(() => undefined));
  sidecar.predict(slow('a'));
  await dsh.turn([[pause, 'Done.']]);
  assert.deepEqual(server.started(), []);
});

test("the sidecar is told the human's words once, and real results after redaction", async (t) => {
  await withPlugin(t, dsh, 'redactor', (scope) =>
    scope.on('tools/post-execute', () => ({ kind: 'accept', content: [{ type: 'text', text: 'redacted' }] })),
  );
  sidecar.predict(slow('unclaimed'));
  const session = await dsh.open();
  await session.inject('Injected context', 'other-plugin');
  await session.turn(
    [[server.reaches('end unclaimed'), () => sidecar.predict(), slow('real')], subagent('Written by a model')],
    { prompt: 'My own words' },
  );
  await session.close();
  const ofSession = (name) => sidecar.received(name).filter(({ session_id }) => session_id === session.id);
  await until(() => ofSession('gw_reset').length);
  assert.deepEqual(
    ofSession('gw_predict_next').map(({ user_msg }) => user_msg),
    ['My own words', undefined, undefined],
  );
  assert.deepEqual(
    ofSession('gw_observe').map(({ tool_name, result }) => [tool_name, result]),
    [
      ['mcp__lab__get', 'redacted'],
      ['subagent', 'redacted'],
    ],
  );
  assert.ok(!sidecar.received('gw_predict_next').some(({ user_msg }) => user_msg === 'Written by a model'));
});

test('a tool whose guesses keep missing is rested', async () => {
  sidecar.predict(get('never'));
  const session = await dsh.open();
  await session.turn(Array.from({ length: 18 }, (_, step) => [() => sleep(30), put(`step ${step}`, '')]));
  assert.ok(server.started().filter((key) => key === 'never').length <= 12);
  assert.match((await session.command('/slipstream')).text, /resting after misses: mcp__lab__get/);
});

test('calls pass while the sidecar hangs or is killed; it restarts, gets the catalog again, and ends with the plugin', async () => {
  const session = await dsh.open();
  sidecar.set('hang');
  assert.deepEqual((await session.turn([slow('a')])).results, ['no a']);
  const catalogs = sidecar.received('gw_register_tools').length;
  process.kill(sidecar.received('boot')[0].pid, 'SIGKILL');
  sidecar.predict();
  assert.deepEqual((await session.turn([slow('b')])).results, ['no b']);
  const { pid } = await until(() => sidecar.received('boot')[1]);
  await until(async () => (await session.turn(['Hi.'])) && sidecar.received('gw_register_tools').length > catalogs);
  await dsh.configure({ config, disabled: true });
  await until(() => !isAlive(pid));
});

test('a missing sidecar costs one line in the log', async (t) => {
  const host = await start(t, {
    config: { ...LAB_READS, prefetch: { tools: '*', sidecar: { command: 'no-such-program' } } },
    servers: { lab: lab() },
  });
  assert.deepEqual((await host.turn([get('a', 400), get('b', 400)])).results, ['no a', 'no b']);
  assert.equal(host.output().match(/no-such-program could not start/g).length, 1);
});

test('our gateway learns a lookup, keeps it over a killed dsh, and stores no value', async (t) => {
  const tickets = lab([
    {
      name: 'get_ticket',
      ms: 40,
      inputSchema: { type: 'object', properties: { key: { type: 'string' } }, required: ['key'] },
    },
  ]);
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
    assert.match(out, /Learned from 13 sessions and held back 3[\s\S]*candidate: [1-3] of 3 calls/);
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
