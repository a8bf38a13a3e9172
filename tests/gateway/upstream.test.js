import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { scratch } from '../support/scratch.js';
import { until } from '../support/waiting.js';
import { gatewayFor, runCli, startGateway } from './support.js';

const upstream = {
  command: process.execPath,
  args: [fileURLToPath(new URL('upstream-server.js', import.meta.url))],
  cwd: null,
  env: { SERVICE_TOKEN: 'named in the config' },
};
const start = (t, options) => gatewayFor(t, scratch(), [{ name: 'lookup', prefetch: true }], { upstream, ...options });

test("lists the upstream's tools beside its own, and passes results through whole", async (t) => {
  const gateway = await start(t);
  const proxied = (await gateway.listTools()).slice(8);
  assert.deepEqual(
    proxied.map(({ name }) => name),
    ['lookup', 'hold', 'log', 'grow', 'crash'],
  );
  assert.deepEqual(proxied[0].annotations, { readOnlyHint: true, title: 'Look up' });
  assert.deepEqual(await gateway.callTool('lookup', { id: 7 }), {
    content: [
      { type: 'text', text: 'found' },
      { type: 'image', data: 'AAAA', mimeType: 'image/png' },
    ],
    structuredContent: { id: 7 },
    _meta: { cached: true },
  });
});

test('a proxied call is learned, and scored against the last prediction', async (t) => {
  const { ask } = await start(t);
  const lookUp = async (id) => {
    await ask('gw_predict_next', { session_id: id, user_msg: `Find ${id} please` });
    await ask('lookup', { id });
    await ask('gw_reset', { session_id: id });
    return (await ask('gw_stats')).tools.lookup;
  };
  for (let number = 10; number < 15; number++) await lookUp(`T-${number}`);
  const before = await lookUp('T-15');
  const after = await lookUp('T-16');
  assert.deepEqual([after.calls, after.hits], [7, before.hits + 1]);
});

test('a rejected catalog changes nothing: the upstream still supplies the tools', async (t) => {
  const { ask, callTool, listTools, close } = startGateway(scratch(), { upstream });
  t.after(close);
  await assert.rejects(ask('gw_register_tools', { tools: 'all' }), /tools must be a list/);
  await callTool('grow');
  await until(async () => (await listTools()).some(({ name }) => name === 'grown'));
  assert.ok((await ask('gw_tool_catalog')).untrained.includes('grown'));
});

test('a waiting call blocks no other, and its cancellation reaches the upstream', async (t) => {
  const { ask, callTool } = await start(t);
  const controller = new AbortController();
  const held = assert.rejects(callTool('hold', {}, controller.signal), { name: 'AbortError' });
  await until(async () => (await ask('log')).received.includes('hold'));
  controller.abort();
  await held;
  await until(async () => (await ask('log')).received.includes('notifications/cancelled'));
  assert.equal((await ask('gw_stats')).tools.hold, undefined);
});

test('a change of the tool list is forwarded', async (t) => {
  let changes = 0;
  const gateway = await start(t, { onToolsChanged: () => changes++ });
  await gateway.listTools();
  await gateway.callTool('grow');
  await until(() => changes);
  assert.equal((await gateway.listTools()).at(-1).name, 'grown');
});

test('an upstream that dies gives its last words, leaves the gateway up, and is later started again', async (t) => {
  const { ask, callTool } = await start(t);
  await assert.rejects(ask('crash'), /crash: MCP server .* exited with 3\nout of cheese/);
  assert.match((await ask('gw_stats')).notices.join(), /upstream: .* exited with 3/);
  await until(async () => !(await callTool('lookup')).isError);
});

test('an upstream that is missing or never answers leaves the gateway up', async (t) => {
  const hung = { command: process.execPath, args: ['-e', 'process.stdin.resume()'], initTimeoutMs: 100 };
  for (const [broken, message] of [
    [{ command: 'no-such-program' }, /could not start/],
    [hung, /did not answer initialize/],
  ]) {
    const gateway = await start(t, { upstream: broken });
    assert.equal((await gateway.listTools()).length, 8);
    await assert.rejects(gateway.ask('lookup'), message);
    assert.deepEqual(await gateway.ask('gw_predict_next', { session_id: 'a' }), { predictions: [] });
  }
});

test("the upstream gets its own variables but not the gateway's, and ends with the gateway", async (t) => {
  const gateway = await start(t);
  const { pid, env } = await gateway.ask('log');
  assert.deepEqual([env.SERVICE_TOKEN, env.DSH_SLIPSTREAM_UPSTREAM], ['named in the config', undefined]);
  await gateway.close();
  assert.throws(() => process.kill(pid, 0), { code: 'ESRCH' });
});

test('a wrong upstream setting is named, and never quoted', () => {
  const errorFor = (setting) => runCli(scratch(), ['gateway'], { env: { DSH_SLIPSTREAM_UPSTREAM: setting } }).stderr;
  assert.match(errorFor('hunter2'), /^DSH_SLIPSTREAM_UPSTREAM must be JSON such as [^2]*$/);
  assert.equal(
    errorFor('{"command":"x","args":"hunter2"}'),
    'DSH_SLIPSTREAM_UPSTREAM.args must be a list, received a string of 7 characters\n',
  );
});
