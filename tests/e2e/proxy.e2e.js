// The official MCP SDK's client against the real server-everything, direct and through the built `proxy`.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { NODE, PROJECT } from '../bed/install.js';
import { connect, schemas } from '../bed/sdk-client.js';
import { everything } from '../bed/servers.js';
import { scratch } from '../support/scratch.js';
import { until } from '../support/waiting.js';

const server = everything();
const proxied = {
  command: NODE,
  args: [
    join(PROJECT, 'dist/cli.js'),
    'proxy',
    '--guess',
    'echo',
    '--guess',
    'get-*',
    '--',
    server.command,
    ...server.args,
  ],
  env: { DSH_HOME: scratch() },
};
const options = {
  capabilities: { sampling: {}, elicitation: {}, roots: {} },
  prepare(client) {
    client.setRequestHandler(schemas.CreateMessageRequestSchema, ({ params }) => ({
      role: 'assistant',
      model: 'scripted',
      content: { type: 'text', text: `Asked: ${params.messages[0].content.text}` },
    }));
    client.setRequestHandler(schemas.ElicitRequestSchema, () => ({ action: 'decline' }));
    client.setRequestHandler(schemas.ListRootsRequestSchema, () => ({ roots: [{ uri: 'file:///project' }] }));
  },
};
const clients = await Promise.all([server, proxied].map((program) => connect(program, options)));
after(() => Promise.all(clients.map((client) => client.close())));
// The server adds the tools that need the client's capabilities after the handshake.
for (const client of clients)
  await until(async () => /trigger-sampling/.test(JSON.stringify(await client.listTools())));

/** Runs the action direct and through the proxy, checks that both gave the same, and returns it as JSON. */
async function same(action) {
  const [direct, throughProxy] = await Promise.all(clients.map(action));
  assert.deepEqual(throughProxy, direct);
  return JSON.stringify(direct);
}

const callTool = (name, args = {}) => same((client) => client.callTool({ name, arguments: args }));

test("the host sees the server's own handshake and tools, and none of ours", async () => {
  await same((client) => [client.getServerVersion(), client.getServerCapabilities(), client.getInstructions()]);
  assert.doesNotMatch(await same((client) => client.listTools()), /gw_/);
});

test('results are the same, repeated often enough to be guessed', async () => {
  for (let round = 0; round < 10; round++) {
    assert.match(await callTool('echo', { message: '你好' }), /你好/);
    assert.match(await callTool('get-tiny-image'), /image\/png/);
    assert.match(await callTool('get-structured-content', { location: 'Chicago' }), /structuredContent/);
  }
});

test('resources, prompts and completions are the same', async () => {
  const [{ uri }] = JSON.parse(await same((client) => client.listResources())).resources;
  assert.match(await same((client) => client.readResource({ uri })), /contents/);
  await same((client) => client.listResourceTemplates());
  const [{ name }] = JSON.parse(await same((client) => client.listPrompts())).prompts;
  assert.match(await same((client) => client.getPrompt({ name })), /messages/);
  const ref = { type: 'ref/prompt', name: 'completable-prompt' };
  assert.match(await same((client) => client.complete({ ref, argument: { name: 'department', value: 'E' } })), /Eng/);
});

test('errors are the same', async () => {
  assert.match(await callTool('echo'), /isError/);
  assert.match(await same((client) => client.getPrompt({ name: 'absent' }).catch(String)), /absent not found/);
});

test('progress arrives', async () => {
  const call = { name: 'trigger-long-running-operation', arguments: { duration: 0.6, steps: 3 } };
  const seen = await same(async (client) => {
    const steps = [];
    // The SDK's `onprogress` loses a notification that is read together with the result.
    client.setNotificationHandler(schemas.ProgressNotificationSchema, ({ params }) => void steps.push(params.progress));
    await client.callTool({ ...call, _meta: { progressToken: 'mine' } });
    return until(() => steps.length === 3 && steps);
  });
  assert.equal(seen, '[1,2,3]');
});

test("the server's own requests reach the host: sampling, elicitation and roots", async () => {
  assert.match(await callTool('trigger-sampling-request', { prompt: 'Why?' }), /Asked: .*Why\?/);
  assert.match(await callTool('trigger-elicitation-request'), /declin/);
  assert.match(await callTool('get-roots-list'), /file:\/\/\/project/);
});
