import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { test } from 'node:test';
import { source } from '../support/source.js';

const { openWire } = await source('lib/plugin/host/wire.ts');
const nodeFetch = globalThis.fetch;
const MODEL = 'http://127.0.0.1:9/chat/completions';
const MCP = 'http://127.0.0.1:9/mcp';
const STREAMED = { method: 'POST', body: '{"stream":true}' };
const RPC = { method: 'POST', body: '{"jsonrpc":"2.0"}' };

/** A wire over a `fetch` that only records its arguments. */
function setUp(t, answer = () => new Response('answer')) {
  const sent = [];
  const faults = [];
  const base = async (...args) => sent.push(args) && answer();
  globalThis.fetch = base;
  const open = () => {
    const wire = openWire(
      (url) => url === MCP,
      (error) => faults.push(error.message),
    );
    t.after(() => {
      wire.close();
      globalThis.fetch = nodeFetch;
    });
    return wire;
  };
  return { wire: open(), open, base, sent, faults };
}

/** Runs `action` as an adapter would, while dsh reads its stream. */
async function asAdapter(wire, action) {
  async function* stream() {
    yield await action();
  }
  for await (const value of wire.follow({ sessionId: 'one' }, stream())) return value;
}

test('only calls to the model and to MCP servers are intercepted, and the rest keep their very arguments', async (t) => {
  const { wire, sent } = setUp(t);
  const seen = [];
  for (const peer of ['model', 'mcp']) {
    wire.intercept(peer, (call, send) => seen.push([peer, call.request?.sessionId]) && send(call));
  }
  const search = ['http://127.0.0.1:9/v1/messages', { method: 'POST', body: '{}' }];
  const others = [[MODEL], search, [new Request(MODEL), STREAMED], [new URL('http://127.0.0.1:9/other'), RPC]];
  for (const args of others) await asAdapter(wire, () => fetch(...args));
  await fetch(MODEL, STREAMED);
  assert.deepEqual(seen, []);
  for (const [index, args] of others.entries()) {
    assert.ok(sent[index].length === args.length && args.every((value, position) => value === sent[index][position]));
  }

  await asAdapter(wire, () => fetch(MODEL, STREAMED));
  await fetch(new URL(MCP), RPC);
  assert.deepEqual(seen, [
    ['model', 'one'],
    ['mcp', undefined],
  ]);
});

for (const moment of ['before', 'after']) {
  test(`an interceptor that throws ${moment} sending is removed, and the call is sent once`, async (t) => {
    const { wire, sent, faults } = setUp(t);
    let runs = 0;
    wire.intercept('mcp', async (call, send) => {
      runs++;
      if (moment === 'after') await send(call);
      throw new Error('a bug');
    });
    for (const count of [1, 2]) {
      assert.equal(await (await fetch(MCP, RPC)).text(), 'answer');
      assert.equal(sent.length, count);
    }
    assert.deepEqual([runs, faults], [1, ['a bug']]);
  });
}

test('an interceptor that gives no response is passed over', async (t) => {
  const { wire } = setUp(t);
  wire.intercept('mcp', () => undefined);
  assert.equal(await (await fetch(MCP, RPC)).text(), 'answer');
});

test('a network error reaches the caller unchanged and is no fault', async (t) => {
  const failure = new TypeError('fetch failed');
  const { wire, sent, faults } = setUp(t, () => Promise.reject(failure));
  wire.intercept('mcp', (call, send) => send(call));
  await assert.rejects(fetch(MCP, RPC), (error) => error === failure);
  assert.deepEqual([sent.length, faults], [1, []]);
});

test('closing restores fetch, and leaves a later wrapper in place and working', async (t) => {
  const { wire, open, base, sent } = setUp(t);
  wire.close();
  assert.equal(globalThis.fetch, base);

  const second = open();
  second.intercept('mcp', () => assert.fail('the wire is closed'));
  const ours = globalThis.fetch;
  const theirs = (...args) => ours(...args);
  globalThis.fetch = theirs;
  assert.equal(second.otherWrappers().outer, true);
  second.close();
  assert.equal(globalThis.fetch, theirs);
  await fetch(MCP, RPC);
  assert.equal(sent.length, 1);

  // The other plugin unloads and puts our old wrapper back. The next load does not build on it.
  globalThis.fetch = ours;
  open().close();
  assert.equal(globalThis.fetch, base);
});

test('the wrapper returns when an earlier plugin takes it off with its own', async (t) => {
  const { wire } = setUp(t);
  assert.deepEqual(wire.otherWrappers(), { inner: true, outer: false });
  globalThis.fetch = nodeFetch;
  wire.intercept('model', async () => new Response('intercepted'));
  assert.equal(await (await asAdapter(wire, () => fetch(MODEL, STREAMED))).text(), 'intercepted');
  assert.deepEqual(wire.otherWrappers(), { inner: false, outer: false });
});

test('a child listener that throws stops neither the child nor the other listeners', async (t) => {
  const { wire, faults } = setUp(t);
  const heard = [];
  wire.onChild(() => assert.fail('a bug'));
  wire.onChild((child) => heard.push(child));
  const child = spawn(process.execPath, ['--version']);
  assert.deepEqual(await once(child, 'exit'), [0, null]);
  assert.deepEqual([heard, faults], [[child], ['a bug']]);
});
