// The interceptor in a real dsh, with a stand-in sidecar that predicts whatever the test says.
import assert from 'node:assert/strict';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { NODE } from '../bed/install.js';
import { call, get, LAB_READS, lab, put, start, subagent, toolNames, withPlugin } from '../bed/testing.js';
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

async function startWithForeignSidecar(t) {
  const [server, sidecar] = [lab(), foreignSidecar()];
  const prefetch = { tools: ['mcp__lab__*', '!mcp__lab__get_all'], minLatencyMs: 30, sidecar: sidecar.program };
  const config = { ...LAB_READS, prefetch };
  return { server, sidecar, config, dsh: await start(t, { config, servers: { lab: server } }) };
}

const slow = (key) => get(key, 60);
/** A script item. Status asks the sidecar too, and answers come in order, so any guess has started when it returns. */
const predictionHandled = (session) => () => session.command('/slipstream');
const { server, sidecar, dsh } = await startWithForeignSidecar(null);

// A test that expects no guess proves nothing if the tool is unmeasured or resting, so each begins with one that ran.
beforeEach(async () => {
  sidecar.predict(slow('warm-up'));
  const session = await dsh.open();
  await session.turn([[predictionHandled(session), () => sidecar.predict(), slow('warm-up')]]);
  server.forget();
  sidecar.predict(slow('proof'));
  await session.turn([[server.reaches('end proof'), () => sidecar.predict(), slow('proof')]]);
  server.forget();
});

test('the sidecar starts at the first request, with no secret, and a tool is guessed only once measured slow', async (t) => {
  const { server, sidecar, dsh } = await startWithForeignSidecar(t);
  const session = await dsh.open();
  assert.match((await session.command('/slipstream')).text, /guesses are allowed; the sidecar starts with the next/);
  assert.deepEqual(sidecar.received('boot'), []);
  sidecar.predict(slow('guess'));
  const { requests } = await session.turn([
    [() => until(() => sidecar.received('gw_predict_next').length), predictionHandled(session), slow('first')],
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
  await dsh.turn([[server.reaches('end 3'), () => sidecar.predict(), put('last', '')]]);
  assert.deepEqual(server.started(), ['1', '2', '3', 'last']);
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
  const session = await dsh.open();
  await session.turn([[predictionHandled(session), () => sidecar.predict(), slow('real')]]);
  assert.deepEqual(server.started(), ['real']);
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
  await session.turn(Array.from({ length: 18 }, (_, step) => [predictionHandled(session), put(`step ${step}`, '')]));
  assert.equal(server.started().filter((key) => key === 'never').length, 12);
  assert.match((await session.command('/slipstream')).text, /resting after misses: mcp__lab__get/);
});

test('calls pass while the sidecar hangs or is killed; it restarts, gets the catalog again, and ends with the plugin', async (t) => {
  const { sidecar, config, dsh } = await startWithForeignSidecar(t);
  const session = await dsh.open();
  sidecar.set('hang');
  await session.turn([[() => until(() => sidecar.received('boot').length), 'Hi.']]);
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
