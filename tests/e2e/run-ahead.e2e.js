import assert from 'node:assert/strict';
import { beforeEach, test } from 'node:test';
import { bash, call, get, lab, put, read, start, VISION, withPlugin } from '../bed/testing.js';
import { until } from '../support/waiting.js';

const server = lab();
const config = { readOnly: ['mcp__lab__get*', 'lookup'] };
const dsh = await start(null, { config, servers: { lab: server }, patches: VISION, files: { 'a.txt': 'a' } });
beforeEach(server.forget);

/** Runs one turn, and returns it with the keys or names of the calls that were started early. */
async function turnWithEarlyCalls(t, session, responses) {
  await withPlugin(t, dsh, 'watcher', (scope, host) => {
    host.notes.early = [];
    scope.on('tools/result', ({ callId, name, arguments: args }) => {
      if (callId.startsWith('slipstream-early-')) host.notes.early.push(args.key ?? name);
    });
  });
  const turn = await session.turn(responses);
  return { ...turn, early: await dsh.inHost((host) => host.notes.early) };
}

test('a read starts while the response streams, and the server sees it once', async () => {
  const session = await dsh.open();
  const { results } = await session.turn([[read('a.txt'), get('a', 50), server.reaches('end a'), get('a'), get('b')]]);
  assert.deepEqual(results.slice(1), ['no a', 'no a', 'no b']);
  assert.deepEqual(server.started(), ['a', 'a', 'b']);
  assert.ok((await session.metrics())[0].hiddenByRunAheadMs > 0);
});

test('nothing starts early after a write, so the read is not stale', async (t) => {
  const { results, early } = await turnWithEarlyCalls(t, await dsh.open(), [[get('x'), put('x', 'new'), get('x')]]);
  assert.deepEqual([results[0], results[2], early], ['no x', 'new', ['x']]);
});

test('local file tools and shell commands never start early', async (t) => {
  const batch = [read('a.txt'), call('grep', { pattern: 'a' }), bash('ls'), get('a')];
  assert.deepEqual((await turnWithEarlyCalls(t, await dsh.open(), [batch])).early, ['a']);
});

test("nothing starts early while the agent's own background job runs", async (t) => {
  const session = await dsh.open();
  const [started] = (await session.turn([bash('sleep 60', { run_in_background: true })])).results;
  const job = { job_id: /bash-\d+/.exec(started)[0] };
  const script = [get('during'), [call('job_kill', job), call('job_output', { ...job, wait: true })], get('after')];
  assert.deepEqual((await turnWithEarlyCalls(t, session, script)).early, ['after']);
});

test('nor while its subagent does', async (t) => {
  const child = Promise.withResolvers();
  const childRequests = dsh.model.script('Work in the background', [[() => child.promise, 'Done.']]);
  const { early } = await turnWithEarlyCalls(t, await dsh.open(), [
    call('subagent', { description: 'Help', prompt: 'Work in the background', run_in_background: true }),
    [() => until(() => childRequests.length), get('during')],
    [child.resolve, 'Done.'],
  ]);
  assert.deepEqual([early, server.started()], [[], ['during']]);
});

test("a wrapper's refusal of the early call is not handed over", async (t) => {
  await withPlugin(t, dsh, 'logged-calls-only', (scope) =>
    scope.on('tools/execute', (exec, next) => {
      if (!exec.callId.startsWith('call_')) throw new Error('not a call from the log');
      return next();
    }),
  );
  assert.deepEqual((await dsh.turn([get('a')])).results, ['no a']);
});

test('images and errors are handed over, without a second call', async (t) => {
  // The failing call must run alone, or it would be sent again.
  await withPlugin(t, dsh, 'counter', (scope, host) =>
    scope.on('tools/result', () => {
      host.notes.earlyResults = true;
    }),
  );
  const batch = [
    call('mcp__lab__get_image', { key: 'i' }),
    () => until(() => dsh.inHost((host) => host.notes.earlyResults)),
    call('mcp__lab__get_error', { key: 'e' }),
    server.reaches('end e'),
  ];
  const { results, blocks } = await dsh.turn([batch]);
  assert.deepEqual(results, ['a pixel[image]', 'Error: cannot get e']);
  assert.equal(blocks[1].isError, true);
  assert.deepEqual(server.started(), ['i', 'e']);
});

test("deferred context arrives once, and the tool's own finishing touch is applied once", async (t) => {
  await withPlugin(t, dsh, 'lookup', (scope, host) =>
    scope.tools.register({
      name: 'lookup',
      description: 'Looks up',
      parameters: { type: 'object' },
      output: { schema: { type: 'string' }, render: (_args, text) => [{ type: 'text', text }] },
      finalizeContent: (_exec, result) => [...result.content, { type: 'text', text: '!' }],
      async execute(_args, exec) {
        exec.deferContext(host.message('extra context', 'lookup'));
        return exec.callId.replace(/-early-.*/, '');
      },
    }),
  );
  const { results, contexts } = await dsh.turn([[call('lookup'), get('a'), server.reaches('end a')]]);
  assert.equal(results[0], 'slipstream!');
  assert.equal(contexts.filter(({ source }) => source.kind === 'lookup').length, 1);
});

test('a large result is spilled, and two equal calls do not trip the repeat reminder', async () => {
  const large = call('mcp__lab__get_large', { key: 'l', size: 200_000 });
  const { results, contexts } = await dsh.turn([[large, server.reaches('end l')], large]);
  for (const result of results) assert.ok(result.length < 51_000 && result.length > 1000);
  assert.ok(!contexts.some(({ source }) => source.plugin === 'repeat-tool-reminder'));
});

test('a token-limit finish and a cancel abort what is held', async () => {
  await dsh.turn([[get('a', 60_000), server.reaches('start a'), { finish: 'length' }]]);
  await server.reaches('cancel a')();
  const session = await dsh.open();
  const cancelled = await session.turn([
    [get('b', 60_000), server.reaches('start b'), session.cancel, server.reaches('cancel b')],
  ]);
  assert.equal(cancelled.reason.kind, 'aborted');
  await server.reaches('cancel b')();
});

test('a retry drops what the failed response fetched', async () => {
  const change = () => dsh.turn([put('r', 'changed')]);
  const { results } = await dsh.turn([
    [get('r'), get('slow', 60_000), server.reaches('start slow'), change, { cut: true }],
    get('r'),
  ]);
  assert.deepEqual(results, ['changed']);
  assert.ok(server.events().includes('cancel slow'));
});

test('a call whose arguments go on after their closing brace does not get the early result', async () => {
  const { results } = await dsh.turn([call('mcp__lab__get', '{"key":"a"} and then some more')]);
  assert.match(results[0], /not valid JSON/);
});

test('arguments nested thousands deep switch nothing off', async () => {
  const deep = call('lookup', `{"a":${'['.repeat(6000)}${']'.repeat(6000)}}`);
  const session = await dsh.open();
  await session.turn([[get('a'), deep, { ...deep, name: 'mcp__lab__get' }]]);
  assert.doesNotMatch((await session.command('/slipstream')).text, /Off:/);
});

test('step metrics are emitted and kept on the agent', async () => {
  const session = await dsh.open();
  await session.turn([[get('a', 30), get('b', 30)], 'Done.']);
  const [first, second] = await session.metrics();
  assert.deepEqual(
    [first.turn, first.step, first.attempts, first.toolCallCount, second.step, second.toolCallCount],
    [1, 1, 1, 2, 2, 0],
  );
  assert.ok(Math.abs(first.llmDurationMs + first.toolsDurationMs + first.overheadMs - first.totalDurationMs) < 0.001);
  assert.ok(first.ttftMs > 0 && first.ttftMs <= first.llmDurationMs && second.usage.cacheReadTokens > 0);
  const kept = await dsh.inHost((host, id) => host.agent(id).lastStepMetrics, session.id);
  assert.deepEqual({ agent: session.id, ...kept }, second);
});

test('unloading in mid-stream or mid-batch loses no result, and the next step is stock', async () => {
  const session = await dsh.open();
  const unload = () => dsh.configure({ config, disabled: true });
  const streaming = await session.turn([[get('a', 1500), server.reaches('start a'), unload, get('b')]]);
  assert.deepEqual(streaming.results, ['no a', 'no b']);

  await dsh.configure({ config });
  server.forget();
  const batch = session.turn([
    [get('c', 2500), get('d', 2500)],
    [server.forget, get('e', 50), get('f', 50)],
  ]);
  await until(async () => (await session.events('tool/call')).length === 4);
  await unload();
  assert.deepEqual((await batch).results, ['no c', 'no d', 'no e', 'no f']);
  assert.deepEqual(server.events(), ['start e', 'end e', 'start f', 'end f']);
  assert.equal(await dsh.inHost((host, id) => 'lastStepMetrics' in host.agent(id), session.id), false);
});
