import assert from 'node:assert/strict';
import { test } from 'node:test';
import { scratch } from '../support/scratch.js';
import { LIBRARY_TOOLS, librarySession, librarySessions } from './library.js';
import { gatewayFor, jsonLines, play, runCli } from './support.js';

/** Feeds raw text to a gateway, ends its input, and returns its answers. */
function exchange(input) {
  const { stdout, status } = runCli(scratch(), ['gateway'], { input });
  assert.equal(status, 0);
  return stdout.trim().split('\n').map(JSON.parse);
}

const toolCall = (id, name, args) => ({ jsonrpc: '2.0', id, method: 'tools/call', params: { name, arguments: args } });

test('lists the eight tools and marks the two that only read', async (t) => {
  const tools = await (await gatewayFor(t, scratch(), [])).listTools();
  assert.deepEqual(Object.fromEntries(tools.map(({ name, annotations }) => [name, annotations.readOnlyHint])), {
    gw_register_tools: false,
    gw_predict_next: false,
    gw_observe: false,
    gw_stats: true,
    gw_reset: false,
    gw_tool_catalog: true,
    gw_switch_model: false,
    gw_apply_pending: false,
  });
});

test('learns, predicts and keeps score', async (t) => {
  const gateway = await gatewayFor(t, scratch(), LIBRARY_TOOLS);
  let guesses = 0;
  for (const session of librarySessions(10)) guesses += (await play(gateway, session)).flat().length;
  const { email } = librarySession(99);
  const { predictions } = await gateway.ask('gw_predict_next', {
    session_id: 'a',
    user_msg: `My email is ${email}`,
    top_k: 1,
  });
  assert.deepEqual(
    predictions.map((prediction) => prediction.arguments),
    [{ email }],
  );
  const observation = { session_id: 'a', tool_name: 'find_member', arguments: { email } };
  assert.deepEqual(await gateway.ask('gw_observe', observation), { predicted: true });

  const { content, structuredContent: stats } = await gateway.callTool('gw_stats');
  assert.deepEqual(JSON.parse(content[0].text), stats);
  assert.deepEqual([stats.calls, stats.guesses, stats.hits + stats.waste], [51, guesses + 1, guesses + 1]);
  assert.deepEqual(stats.tools.renew_loan, { calls: 10, guesses: 0, hits: 0, waste: 0 });
  assert.deepEqual([stats.model, stats.notices], [{ name: 'online', steps: 60 }, []]);
  assert.deepEqual(await gateway.ask('gw_reset', { session_id: 'a' }), { forgotten: true });
  assert.deepEqual(await gateway.ask('gw_reset', { session_id: 'a' }), { forgotten: false });
});

test('reports how the catalog changed, and how it drifted from the model', async (t) => {
  const gateway = await gatewayFor(t, scratch(), LIBRARY_TOOLS);
  await play(gateway, librarySession(1));
  const [find, member, loan] = LIBRARY_TOOLS;
  const tools = [
    find,
    { ...member, prefetch: false },
    { ...loan, parameters: { type: 'object' } },
    { name: 'reserve' },
  ];
  assert.deepEqual(await gateway.ask('gw_register_tools', { tools }), {
    added: ['reserve'],
    removed: ['renew_loan'],
    updated: ['get_member', 'get_loan'],
  });
  assert.deepEqual(await gateway.ask('gw_tool_catalog'), {
    live: 4,
    known: 4,
    untrained: ['reserve'],
    missing: ['renew_loan'],
    changed: ['get_loan'],
  });
});

test('takes 5,000 tools and a 5 MB result', async (t) => {
  const others = Array.from({ length: 4996 }, (_, index) => ({ ...LIBRARY_TOOLS[0], name: `tool_${index}` }));
  const gateway = await gatewayFor(t, scratch(), [...others, ...LIBRARY_TOOLS]);
  await gateway.ask('gw_observe', { session_id: 'big', tool_name: 'tool_7', result: '数据 id-1 '.repeat(500_000) });
  for (const session of librarySessions(8)) await play(gateway, session);
  assert.equal((await play(gateway, librarySession(99)))[0][0].tool, 'find_member');
  assert.equal((await gateway.ask('gw_tool_catalog')).live, 5000);
});

test('bad arguments are refused with their path, and change nothing', async (t) => {
  const { ask } = await gatewayFor(t, scratch(), LIBRARY_TOOLS);
  const cases = [
    ['gw_predict_next', {}, 'session_id must be a string, received nothing'],
    ['gw_predict_next', { session_id: '' }, 'session_id must not be empty, received a string of 0 characters'],
    ['gw_predict_next', { session_id: 'a', top_k: -1 }, 'top_k must be at least 0, received -1'],
    ['gw_predict_next', { session_id: 'a', top_k: 1.5 }, 'top_k must be a whole number, received 1.5'],
    [
      'gw_observe',
      { session_id: 'a', tool_name: 'x', arguments: [] },
      'arguments must be an object, received a list of 0',
    ],
    ['gw_register_tools', { tools: [{ name: 'x' }, { name: 7 }] }, 'tools[1].name must be a string, received 7'],
    ['gw_switch_model', { name: '../x' }, 'no stored model is named "../x"; stored: online'],
    ['gw_nothing', {}, 'there is no such tool'],
  ];
  for (const [name, args, message] of cases) await assert.rejects(ask(name, args), { message: `${name}: ${message}` });
  assert.equal((await ask('gw_tool_catalog')).live, 4);
  assert.equal((await ask('gw_stats')).sessions, 0);
  assert.deepEqual(await ask('gw_predict_next', { session_id: 'a', user_msg: null, top_k: null }), { predictions: [] });
});

test('a catalog that fails part of the way through leaves the last one in place', () => {
  const register = (tools) => toolCall(0, 'gw_register_tools', { tools });
  const requests = [
    register(LIBRARY_TOOLS),
    register([{ name: 'x', parameters: { a: 'DEEP' } }]),
    toolCall(0, 'gw_tool_catalog'),
  ];
  const [, refused, catalog] = exchange(jsonLines(requests).replace('"DEEP"', '['.repeat(1e5) + ']'.repeat(1e5)));
  assert.deepEqual([refused.result.isError, catalog.result.structuredContent.live], [true, 4]);
});

test('pipelined requests are handled and answered in order', () => {
  const observe = toolCall(0, 'gw_observe', { session_id: 'a', tool_name: 'x' });
  const requests = [observe, toolCall(0, 'gw_stats'), { method: 'ping' }, observe, toolCall(0, 'gw_stats')];
  const answers = exchange(jsonLines(requests.map((request, id) => ({ ...request, id }))));
  assert.deepEqual(
    answers.map(({ id, result }) => [id, result.structuredContent?.calls]),
    [
      [0, undefined],
      [1, 1],
      [2, undefined],
      [3, undefined],
      [4, 2],
    ],
  );
});

test('goes on after a broken, unknown or oversized message', () => {
  const requests = [
    null,
    { id: 1, method: 'prompts/list' },
    { id: 2, method: 'tools/call' },
    { id: 3, method: 'ping' },
  ];
  const answers = exchange(`{"id":\n\n${'x'.repeat(64e6 + 1)}\n${jsonLines(requests)}`);
  assert.deepEqual(
    answers.map(({ error }) => error?.code),
    [-32700, -32600, -32600, -32601, -32602, undefined],
  );
  assert.match(answers[1].error.message, /at most 64000000 characters/);
});

test('refuses an unknown predictor', () => {
  assert.match(
    runCli(scratch(), ['gateway', '--predictor', 'gnn']).stderr,
    /must be learned or markov, received "gnn"/,
  );
});
