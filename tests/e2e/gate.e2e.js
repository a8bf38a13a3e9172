import assert from 'node:assert/strict';
import { readdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import {
  call,
  gate,
  get,
  LAB_READS,
  lab,
  manyTools,
  program,
  start,
  subagent,
  textOf,
  toolNames,
  VISION,
  withPlugin,
  writeFiles,
} from '../bed/testing.js';
import { ANNOUNCE, relist } from '../bed/trust.js';
import { gateText, mcpNames, prefixOf } from '../support/requests.js';
import { scratch } from '../support/scratch.js';
import { until } from '../support/waiting.js';

const [server, many] = [lab(), lab([...manyTools(20), { name: 'announce_change', inputSchema: { type: 'object' } }])];
const options = { config: LAB_READS, servers: { lab: server, many }, patches: VISION };
const dsh = await start(null, options);
/** A session in a folder of its own, which has learned nothing. */
const fresh = (host = dsh, settings = {}) => host.open({ folder: scratch(), ...settings });
const firstRequest = async (session) => (await session.turn(['Hi.'])).requests[0];

test('the first request is gated, and lists every parked name, a lookup with its signature', async () => {
  const request = await firstRequest(await fresh());
  assert.deepEqual(mcpNames(request), []);
  assert.match(gateText(request), /\nlab: get\(key\?, ms\?\) .* mcp__lab__announce_change put .*\nmany: .*report_19/);
});

test('an agent with little to park has the tools of stock dsh', async (t) => {
  const cwd = scratch();
  const hosts = await Promise.all([true, false].map((stock) => start(t, { stock, cwd, servers: { lab: lab() } })));
  const [stock, plugin] = await Promise.all(hosts.map(async (host) => prefixOf(await firstRequest(host))));
  assert.equal(plugin, stock);
});

test('find, call, direct calls and a re-sync leave one tool table and one system prompt', async () => {
  const session = await fresh();
  const resynced = () => until(() => dsh.inHost(({ ctx }) => !!ctx.tools.get('mcp__many__late_0') || undefined));
  many.setTools([
    ...manyTools(20),
    ...manyTools(1, 'late'),
    { name: 'announce_change', inputSchema: { type: 'object' } },
  ]);
  const { requests, results, contexts } = await session.turn([
    [gate('find', { query: 'builds a report' }), gate('find', { query: 'report_3, mcp__lab__put' })],
    [gate('call', { tool: 'mcp__many__report_3', arguments: { key: 'k' } }), call('mcp__many__announce_change')],
    [resynced, gate('status')],
    [gate('call', { tool: 'late_0', arguments: '{"key":"k"}' }), get('a')],
  ]);
  const found = (text) =>
    text
      .split('\n\n')[0]
      .split('\n')
      .map((line) => JSON.parse(line).name);
  assert.equal(found(results[0]).length, 5);
  assert.deepEqual(found(results[1]), ['mcp__many__report_3', 'mcp__lab__put']);
  assert.match(contexts.at(-1).content[0].text, /^These tools are now available.*\nmany: late_0$/);
  assert.match(results[4], /many: parked, 22 tools, \d+ characters/);
  assert.deepEqual([results[2], results[5], results[6]], ['report_3 {"key":"k"}', 'late_0 {"key":"k"}', 'no a']);
  assert.equal(new Set([...requests, await firstRequest(session)].map(prefixOf)).size, 1);
});

test('call keeps images and errors, and wrong arguments get the schema', async () => {
  const { results, blocks } = await (await fresh()).turn([
    [
      gate('call', { tool: 'get_image' }),
      gate('call', { tool: 'get_error', arguments: { key: 'e' } }),
      gate('call', { tool: 'report_1' }),
    ],
  ]);
  assert.deepEqual(results.slice(0, 2), ['a pixel[image]', 'Error: cannot get e']);
  assert.match(results[2], /key is needed\nSchema: \{"name":"mcp__many__report_1"/);
  assert.deepEqual(
    blocks.map(({ isError }) => isError),
    [false, true, true],
  );
});

test('mistakes get an error that names the nearest', async () => {
  const session = await fresh();
  const { results } = await session.turn([
    [
      gate('mount', { groups: ['mny'] }),
      gate('call', { tool: 'mcp__lab__get_imag' }),
      gate('call', { tool: 'announce_change' }),
      gate('call', { tool: 'tool_gate' }),
      gate('find'),
      gate('open'),
    ],
  ]);
  const expected = [
    /group "mny"\. Nearest: many/,
    /Nearest: mcp__lab__get_image/,
    /Use a full name/,
    /Unknown tool/,
    /needs "query"/,
    /must be one of/,
  ];
  for (const [index, pattern] of expected.entries()) assert.match(results[index], pattern);
  assert.deepEqual(await session.command('/slipstream park lb'), {
    kind: 'error',
    text: 'Unknown group "lb". Nearest: lab, extras, many.',
  });
});

test('parked reads overlap and start early, by either route', async () => {
  server.forget();
  const forwarded = (tool, key) => gate('call', { tool, arguments: { key, ms: 400 } });
  await (await fresh()).turn([
    [forwarded('mcp__lab__get', 'a'), forwarded('get', 'b'), get('c', 400), server.reaches('start c')],
  ]);
  assert.deepEqual([server.started(), server.mostAtOnce()], [['a', 'b', 'c'], 3]);
});

test('mount and park take effect at the next step, for that agent only', async () => {
  const session = await fresh();
  const { requests } = await session.turn([gate('mount', { groups: ['lab'] }), gate('mount'), gate('park')]);
  assert.deepEqual(
    requests.map((request) => mcpNames(request).length),
    [0, 9, 31, 0],
  );
  assert.equal((await session.command('/slipstream')).text.match(/cached prefix lost/g).length, 3);
  await session.command('/slipstream mount lab');
  assert.equal(mcpNames(await firstRequest(session)).length, 9);
  assert.deepEqual(mcpNames(await firstRequest(await fresh())), []);
});

test("a fork starts with its parent's state, and a new subagent with its own", async () => {
  const session = await fresh();
  for (const turn of ['first', 'later']) {
    const [forked, spawned] = ['Fork', 'Spawn'].map((kind) =>
      dsh.model.script(`${kind} ${turn}`, [gate('park'), 'Done.']),
    );
    const { requests } = await session.turn([
      gate('mount', { groups: 'lab' }),
      subagent(`Fork ${turn}`, 'subagent_fork'),
      subagent(`Spawn ${turn}`),
    ]);
    assert.deepEqual(
      [mcpNames(forked[0]).length, mcpNames(spawned[0]).length, mcpNames(requests.at(-1)).length],
      [9, 0, 9],
    );
    assert.equal(gateText(forked[0]), gateText(requests[1]));
  }
});

test("another plugin's restriction holds: the gate neither names, finds nor runs that tool", async () => {
  const session = await fresh();
  server.forget();
  await dsh.inHost((host, id) => void host.agent(id).ctx.tools.restrict({ deny: ['mcp__lab__put'] }), session.id);
  const { requests, results } = await session.turn([
    [gate('find', { query: 'lab put tool' }), gate('call', { tool: 'put' }), call('mcp__lab__put')],
    gate('mount'),
  ]);
  assert.doesNotMatch(gateText(requests[0]) + results[0] + toolNames(requests[2]), /(__| )put\b/);
  assert.match(results[1], /Unknown tool "put"\. Nearest: (?!.*__put)/);
  assert.deepEqual(server.started(), []);
});

test('a built-in group that arrives late is announced once, and parked with its guidance, which find returns', async (t) => {
  const session = await fresh();
  const before = await firstRequest(session);
  await withPlugin(t, dsh, 'browser', (scope) => {
    const output = { schema: {}, render: () => [] };
    scope.tools.register({
      name: 'dsh_browser_open',
      description: 'Opens a page',
      parameters: { type: 'object' },
      output,
      execute: async () => 1,
    });
    scope.get('systemPrompt').section({ name: 'tool:dsh_browser_open', order: 120, text: 'Browse as {{model}}.' });
  });
  const { requests, results, contexts } = await session.turn([
    gate('find', { query: 'dsh_browser_open' }),
    gate('mount', { groups: ['browser'] }),
  ]);
  assert.deepEqual([prefixOf(requests[0]), gateText(requests[2])], [prefixOf(before), gateText(before)]);
  assert.deepEqual(
    contexts.map(({ content }) => content[0].text.split('\n')[1]),
    ['browser: dsh_browser_open'],
  );
  assert.deepEqual(
    requests.map(({ body }) => body.messages[0].content.includes('Browse as')),
    [false, false, true],
  );
  assert.match(results[0], /Browse as deepseek-v4-flash\.$/);
});

test("the user can park dsh's own tools and their sections", async (t) => {
  const groups = { background: { tools: 'job_*', sections: 'tool:jobs' } };
  const host = await start(t, {
    config: { gate: { parked: 'background', groups } },
    servers: { many: lab(manyTools(20)) },
  });
  const { requests, results } = await host.turn([gate('find', { query: 'job_list' })]);
  assert.ok(!toolNames(requests[0]).includes('job_list') && mcpNames(requests[0]).length === 20);
  assert.doesNotMatch(requests[0].body.messages[0].content, /Track every background job/);
  assert.match(results[0], /Track every background job/);
});

test('extras is parked only when named, and can be added to auto', async (t) => {
  const parkedAll = await (await fresh()).turn([gate('park')]);
  assert.ok(toolNames(parkedAll.requests[1]).includes('workflow'));
  const config = { gate: { parked: ['auto', 'extras'] } };
  const host = await start(t, { config, servers: { many: lab(manyTools(20)) } });
  const { requests, blocks } = await host.turn([call('get_goal')]);
  assert.match(gateText(requests[0]), /\nextras: create_goal get_goal\(\) .*workflow\nmany: /);
  const sizeOf = ({ body }) => JSON.stringify([body.tools, body.messages[0]]).length;
  assert.ok(sizeOf(parkedAll.requests[0]) - sizeOf(requests[0]) > 13_000);
  assert.deepEqual([blocks[0].isError, /create_goal/.test(requests[0].body.messages[0].content)], [false, false]);
});

test("a server or group of the user's that is named extras is parked like any other, even if it comes late", async (t) => {
  const host = await start(t, { servers: { many: lab(manyTools(20)) } });
  const open = await fresh(host);
  const before = await firstRequest(open);
  await host.inHost(({ ctx }) => {
    const output = { schema: {}, render: () => [] };
    ctx.tools.register({ name: 'mcp__extras__sum', description: 'Adds.', parameters: {}, output, execute() {} });
  });
  assert.equal(prefixOf(await firstRequest(open)), prefixOf(before));
  const ownGroup = { gate: { groups: { extras: ['mcp__many__*'] } } };
  const withGroup = await start(t, { config: ownGroup, servers: { many: lab(manyTools(20)) } });
  for (const each of [host, withGroup]) {
    const request = await firstRequest(await fresh(each));
    assert.deepEqual([mcpNames(request), toolNames(request).includes('workflow')], [[], true]);
  }
});

test('a late tool is announced once, even across a resume, and again after a compaction', async (t) => {
  const late = lab([ANNOUNCE, ...manyTools(20)]);
  const host = await start(t, { servers: { s: late } });
  let session = await fresh(host);
  const announcements = async () => {
    const { requests } = await session.turn(['A long answer. '.repeat(200)]);
    return requests[0].body.messages.filter((message) => /now available.*\ns: late_0/.test(textOf(message))).length;
  };
  await relist(host, session, late, [...manyTools(20), ...manyTools(1, 'late')]);
  assert.deepEqual([await announcements(), await announcements()], [1, 1]);
  await session.close();
  session = await host.open({ id: session.id, resume: true });
  assert.equal(await announcements(), 1);
  assert.match((await session.command('/compact')).text, /^Compacted/);
  assert.equal(await announcements(), 1);
});

test('a tool in real use is visible in new sessions of that workspace, and only counts are stored', async () => {
  const folder = scratch();
  const session = await dsh.open({ folder });
  await session.turn([[get('private-value'), get('b'), get('c'), call('mcp__many__report_1', { key: 'once' })]]);
  assert.deepEqual(mcpNames(await firstRequest(session)), []);
  const [second, third] = [
    await firstRequest(await dsh.open({ folder })),
    await firstRequest(await dsh.open({ folder })),
  ];
  assert.deepEqual(mcpNames(second), ['mcp__lab__get']);
  assert.equal(prefixOf(third), prefixOf(second));
  const stored = readdirSync(join(dsh.home, 'slipstream'), { recursive: true }).filter((name) =>
    name.endsWith('.json'),
  );
  for (const name of stored)
    assert.doesNotMatch(readFileSync(join(dsh.home, 'slipstream', name), 'utf8'), /private-value/);
});

test('a resume sends the same prefix, mounts included, even if our files are gone', async (t) => {
  const place = { home: scratch(), cwd: scratch(), servers: { lab: lab(), many: lab(manyTools(20)) } };
  let host = await start(t, place);
  const session = await host.open();
  const { requests } = await session.turn([
    gate('mount', { groups: ['lab'] }),
    [1, 2, 3].map((key) => call('mcp__many__report_1', { key })),
  ]);
  await session.close();
  for (const losesFiles of [false, true]) {
    await host.stop();
    if (losesFiles) rmSync(join(place.home, 'slipstream'), { recursive: true });
    host = await start(t, place);
    const resumed = await host.open({ id: session.id, resume: true });
    assert.equal(prefixOf(await firstRequest(resumed)), prefixOf(requests.at(-1)));
    await resumed.close();
  }
});

test('stored layouts are pruned, oldest first', async (t) => {
  const home = scratch();
  const folder = join(home, 'slipstream/gate-sessions');
  writeFiles(folder, Object.fromEntries(Array.from({ length: 520 }, (_, number) => [`old-${number}.json`, '{}'])));
  utimesSync(join(folder, 'old-7.json'), 1, 1);
  await (await start(t, { home, servers: { many: lab(manyTools(20)) } })).turn(['Hi.']);
  const left = await until(() => readdirSync(folder).length === 500 && readdirSync(folder));
  assert.deepEqual([left.includes('old-7.json'), left.filter((name) => !name.startsWith('old-')).length], [false, 1]);
});

test('a state folder that cannot be written costs one line in the log and nothing else', async (t) => {
  const home = scratch();
  writeFileSync(join(home, 'slipstream'), 'not a folder');
  const host = await start(t, { home, servers: { many: lab(manyTools(20)) } });
  const { requests, results } = await host.turn([call('mcp__many__report_1', { key: 'k' })]);
  assert.deepEqual([mcpNames(requests[0]), results], [[], ['report_1 {"key":"k"}']]);
  assert.match(host.output(), /carrying on without a state file/);
});

test('web presets and Code Mode: parked tools leave the SDK and can still be called', async (t) => {
  const web = await start(t, { ...options, profile: 'web' });
  assert.deepEqual(mcpNames(await firstRequest(await fresh(web))), []);
  const code = `
    const found = await tools.tool_gate({ action: 'find', query: 'report_2' });
    const called = await tools.tool_gate({ action: 'call', tool: 'report_2', arguments: { key: 'k' } });
    const direct = await tools.mcp__lab__get({ key: 'a' });
    return [found, called, direct].map((result) => result.content[0].text.slice(0, 29)).join(' ');`;
  const { requests, results } = await (await fresh(web, { preset: 'code' })).turn([program(code)]);
  assert.doesNotMatch(requests[0].body.messages[0].content, /Builds report/);
  assert.equal(results[0], '{"name":"mcp__many__report_2" report_2 {"key":"k"} no a');
  assert.equal(new Set(requests.map(prefixOf)).size, 1);
});

test("a server named like dsh's tools takes neither their guidance nor their calls", async (t) => {
  const host = await start(t, {
    servers: { grep: lab([...manyTools(20), { name: 'write', inputSchema: { type: 'object' } }]) },
  });
  const { requests, results } = await host.turn([
    [gate('find', { query: 'write' }), gate('call', { tool: 'write', arguments: { file_path: 'x', content: '' } })],
  ]);
  assert.match(requests[0].body.messages[0].content, /Use the grep tool/);
  assert.match(gateText(requests[0]) + results[0], /mcp__grep__write[\s\S]*"name":"mcp__grep__write"/);
  assert.match(results[1], /Several tools are called "write"/);
});

test('find adds no approval prompt', async (t) => {
  await withPlugin(t, dsh, 'asks', (scope) => scope.on('tools/pre-execute', () => ({ kind: 'ask' })));
  await (await fresh()).turn([gate('find', { query: 'put' }), gate('call', { tool: 'put' })]);
  assert.deepEqual(await dsh.inHost((host) => host.notes.prompts), ['mcp__lab__put']);
});

test('a session that changes presets before its first message is gated by the new one', async (t) => {
  const web = await start(t, {
    profile: 'web',
    config: { gate: { parked: 'background', groups: { background: 'job_*' } } },
  });
  await web.open({ preset: 'minimal' });
  const session = await web.open();
  await session.command('/slipstream');
  await web.api('agentPreset.select', { sessionId: session.id, agentPreset: 'minimal' });
  assert.doesNotMatch(JSON.stringify((await firstRequest(session)).body.tools), /job_list/);
});

test('a fault in the gate fails nothing: it says so once and gives the tools back', async (t) => {
  const host = await start(t, { servers: { many: lab(manyTools(20)) }, expectsFault: true });
  const session = await host.open();
  await firstRequest(session);
  await host.inHost(({ ctx }) => {
    Object.getPrototypeOf(ctx.tools).restrict = () => {
      throw new Error('restrict is broken');
    };
  });
  const { requests, reason } = await session.turn([call('mcp__many__report_1', { key: 'k' })]);
  assert.deepEqual([reason.kind, mcpNames(requests[0]).length], ['completed', 20]);
  assert.equal(host.output().match(/gate stopped after a fault: restrict is broken/g).length, 1);
  assert.match((await session.command('/slipstream')).text, /Off: gate, stopped after a fault/);
});

test('disabling the plugin gives an open session its tools back', async () => {
  const session = await fresh();
  await firstRequest(session);
  await dsh.configure({ disabled: true });
  const request = await firstRequest(session);
  assert.deepEqual([mcpNames(request).length, toolNames(request).includes('tool_gate')], [31, false]);
});
