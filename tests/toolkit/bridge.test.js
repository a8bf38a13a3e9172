import assert from 'node:assert/strict';
import process from 'node:process';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { isAlive, until } from '../support/waiting.js';
import toolkit from './subject.js';

const { listAllTools, spawnBridge } = toolkit;
const server = fileURLToPath(new URL('../support/unruly-server.js', import.meta.url));

function bridgeTest(title, { mode = 'plain', ...options }, body) {
  test(title, async () => {
    const bridge = spawnBridge({ command: 'node', args: [server, mode], ...options });
    try {
      await body(bridge, async (name) => (await bridge.callTool(name)).structuredContent);
    } finally {
      await bridge.close();
    }
  });
}

bridgeTest('shakes hands before anything else, and follows pages', {}, async (bridge, ask) => {
  assert.deepEqual(await bridge.listTools(), [{ name: 'a' }, { name: 'b' }]);
  assert.deepEqual(
    (await ask('received')).slice(0, 3).map(({ method }) => method),
    ['initialize', 'notifications/initialized', 'tools/list'],
  );
});

const changes = [];
bridgeTest(
  'passes over stray lines, answers requests and reports list changes',
  { onToolsChanged: () => changes.push(1) },
  async (_, ask) => {
    assert.equal(await ask('chat'), 'done');
    const answers = (await ask('received')).filter(({ method }) => !method);
    assert.deepEqual(
      answers.map(({ result, error }) => result ?? error.code),
      [{}, -32601],
    );
    assert.equal(changes.length, 1);
  },
);

bridgeTest('joins characters that are split across chunks', {}, async (_, ask) => {
  assert.equal(await ask('trickle'), '春🌱');
});

bridgeTest('an abort cancels the call at the server, and the bridge lives on', {}, async (bridge, ask) => {
  const controller = new AbortController();
  const hung = bridge.callTool('hang', {}, controller.signal);
  await ask('received');
  controller.abort(new Error('enough'));
  await assert.rejects(hung, /enough/);
  await assert.rejects(ask('refuse'), { code: 'REFUSED', message: /refused: bad arguments/ });
  const received = await ask('received');
  assert.equal(received.find(({ method }) => method === 'notifications/cancelled').params.requestId, received[2].id);
});

bridgeTest('a call times out', { callTimeoutMs: 50 }, async (_, ask) => {
  await assert.rejects(ask('hang'), { code: 'TIMEOUT', message: /did not answer tools\/call in 50 ms/ });
});

bridgeTest('a handshake that times out ends the child', { mode: 'mute', initTimeoutMs: 50 }, async (bridge) => {
  await assert.rejects(bridge.listTools(), /did not answer initialize in 50 ms/);
  await bridge.closed;
  assert.ok(!isAlive(bridge.pid));
});

bridgeTest('an abort does not wait for the handshake', { mode: 'mute' }, async (bridge) => {
  await assert.rejects(bridge.callTool('env', {}, AbortSignal.timeout(10)), { name: 'TimeoutError' });
});

bridgeTest("the child's death rejects all that is pending, with the tail of stderr", {}, async (_, ask) => {
  const outcomes = await Promise.allSettled([ask('hang'), ask('die')]);
  for (const { reason } of outcomes) assert.match(reason.message, /^.{0,100}exited with 3\n.{1,2000}the last words$/s);
  await assert.rejects(ask('env'), { code: 'EXITED', message: /exited with 3/ });
});

bridgeTest('a missing program is named', { command: 'no-such-program' }, async (bridge) => {
  await assert.rejects(bridge.listTools(), { code: 'START_FAILED', message: /no-such-program could not start/ });
});

bridgeTest('a message over the limit closes the bridge', { maxMessageLength: 100_000 }, async (_, ask) => {
  await assert.rejects(ask('huge'), { code: 'TOO_LARGE', message: /sent a message over 100000 characters/ });
});

bridgeTest('close ends a child that ignores stdin and SIGTERM', { mode: 'stubborn' }, async (bridge) => {
  await bridge.listTools();
  await bridge.close();
  assert.ok(!isAlive(bridge.pid));
});

Object.assign(process.env, { MY_API_KEY: 'a', my_token: 'b', DSH_ANYTHING: 'c', HARMLESS: 'd' });
bridgeTest('the child gets no secret but those it is given', { env: { GIVEN_TOKEN: 'e' } }, async (_, ask) => {
  const env = await ask('env');
  assert.deepEqual(
    [env.MY_API_KEY, env.my_token, env.DSH_ANYTHING, env.HARMLESS, env.GIVEN_TOKEN],
    [undefined, undefined, undefined, 'd', 'e'],
  );
});

test('a list that never ends is refused', async () => {
  await assert.rejects(
    listAllTools(async () => ({ tools: [], nextCursor: 'again' })),
    /did not end in 1000 pages/,
  );
});

test('a list whose pages are huge is refused long before 1000 of them', async () => {
  let pages = 0;
  const tools = [{ name: 'a', description: 'x'.repeat(8e6) }];
  await assert.rejects(
    listAllTools(async () => ({ tools, nextCursor: `${++pages}` })),
    /64000000 characters/,
  );
  assert.equal(pages, 8);
});

const endless = { initTimeoutMs: Number.POSITIVE_INFINITY, callTimeoutMs: Number.POSITIVE_INFINITY };
bridgeTest('a timeout may be Infinity', endless, async (_, ask) => assert.equal(await ask('trickle'), '春🌱'));

bridgeTest('arguments that cannot be sent fail that call only', {}, async (bridge, ask) => {
  await assert.rejects(bridge.callTool('env', { big: 1n }), /BigInt/);
  assert.equal(await ask('pid'), bridge.pid);
});

const wrapped = { command: 'sh', args: ['-c', 'node "$0" stubborn; echo over', server] };
for (const [how, end] of Object.entries({
  'the bridge closes': (bridge) => bridge.close(),
  'the script dies': (bridge) => process.kill(bridge.pid, 'SIGKILL') && bridge.closed,
})) {
  bridgeTest(`a server behind a wrapper script ends when ${how}`, wrapped, async (bridge, ask) => {
    const pid = await ask('pid');
    assert.notEqual(pid, bridge.pid);
    await end(bridge);
    await until(() => !isAlive(pid));
  });
}
