// The official MCP SDK's client against the gateway, with the real server-everything as its upstream.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { connect as connectClient } from '../bed/sdk-client.js';
import { everything as everythingServer } from '../bed/servers.js';
import { LIBRARY_TOOLS, librarySession, librarySessions } from '../gateway/library.js';
import { cliPath, play } from '../gateway/support.js';
import { scratch } from '../support/scratch.js';

const everything = everythingServer();

async function connect(t, server) {
  const client = await connectClient(server);
  t.after(() => client.close());
  return client;
}

async function connectGateway(t, env) {
  const client = await connect(t, {
    command: process.execPath,
    args: [cliPath, 'gateway'],
    env: { DSH_HOME: scratch(), ...env },
  });
  const ask = async (name, args) => (await client.callTool({ name, arguments: args })).structuredContent;
  return { client, ask };
}

const connectProxy = (t) => connectGateway(t, { DSH_SLIPSTREAM_UPSTREAM: JSON.stringify(everything) });

test('the SDK client drives the whole protocol', async (t) => {
  const gateway = await connectGateway(t);
  assert.deepEqual(await gateway.client.ping(), {});
  assert.equal((await gateway.client.listTools()).tools.length, 8);
  await gateway.ask('gw_register_tools', { tools: LIBRARY_TOOLS });
  for (const session of librarySessions(8)) await play(gateway, session);
  const session = librarySession(99);
  assert.deepEqual((await play(gateway, session))[0][0].arguments, { email: session.email });
  assert.equal((await gateway.client.callTool({ name: 'gw_reset' })).isError, true);
});

test('tools and results through the gateway equal those of the server itself', async (t) => {
  const [direct, { client }] = await Promise.all([connect(t, everything), connectProxy(t)]);
  const { tools } = await client.listTools();
  for (const request of [
    { name: 'echo', arguments: { message: '你好' } },
    { name: 'echo', arguments: {} },
    { name: 'get-tiny-image', arguments: {} },
    { name: 'get-structured-content', arguments: { location: 'Chicago' } },
  ]) {
    const isRequested = ({ name }) => name === request.name;
    assert.deepEqual(tools.filter(isRequested), [(await direct.listTools()).tools.find(isRequested)]);
    assert.deepEqual(await client.callTool(request), await direct.callTool(request));
  }
});

test('_meta.session_id wins over the session of the last prediction', async (t) => {
  const { client, ask } = await connectProxy(t);
  await ask('gw_register_tools', { tools: [{ name: 'echo', prefetch: true }] });
  const echoIsHit = async (message, meta) => {
    const { hits } = await ask('gw_stats');
    await ask('gw_predict_next', { session_id: message, user_msg: `Say ${message} now` });
    await ask('gw_predict_next', { session_id: 'other', top_k: 0 });
    await client.callTool({ name: 'echo', arguments: { message }, _meta: meta });
    await ask('gw_reset', { session_id: message });
    return (await ask('gw_stats')).hits > hits;
  };
  for (let number = 10; number < 16; number++) await echoIsHit(`T-${number}`, { session_id: `T-${number}` });
  assert.equal(await echoIsHit('T-20', { session_id: 'T-20' }), true);
  assert.equal(await echoIsHit('T-21', undefined), false);
});
