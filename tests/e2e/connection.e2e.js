import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { json } from 'node:stream/consumers';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { connectionsOf, startFront, startLink } from '../bed/link.js';
import { startRemote, steps, wrapFetch } from '../bed/remote.js';
import { bash, call, withPlugin } from '../bed/testing.js';
import { until } from '../support/waiting.js';

// On this link a handshake takes so long that waiting for a response's end is always the shorter way.
const link = { roundTripMs: 100 };
const never = () => new Promise(() => {});
const dsh = await startRemote(undefined, { link });

for (const piAi of [false, true]) {
  test(`one connection serves a turn with a slow tool in it, on the ${piAi ? 'pi-ai' : 'DeepSeek'} adapter`, async (t) => {
    const counts = await Promise.all(
      [true, false].map(async (stock) => {
        const host = await startRemote(t, { link, piAi, stock });
        host.front.beforeEnd = (record) => (stock && !piAi ? until(() => record.isClosed) : undefined);
        await host.smoothTurn([...steps(2), bash('sleep 5'), ...steps(1)]);
        return connectionsOf(host.stepRequests());
      }),
    );
    assert.ok(counts[0] >= (piAi ? 2 : 5), `stock used ${counts[0]}`);
    assert.equal(counts[1], 1);
  });
}

test('a response that ends after dsh has left it keeps its connection, and the saving is shown', async () => {
  await dsh.reset();
  const session = await dsh.open();
  let turns = 0;
  dsh.front.beforeEnd = () => {
    const wanted = turns;
    return until(() => turns > wanted);
  };
  for (const _ of [1, 2, 3]) {
    await session.turn(['Done.']);
    turns++;
    await dsh.whenQuiet();
  }
  assert.equal(connectionsOf(dsh.stepRequests()), 1);
  assert.match(await dsh.status(), /Keep-alive: saved about [1-9]\d+ ms/);
});

test('nothing is credited where stock would have kept the connection too', async (t) => {
  const host = await startRemote(t, { link, piAi: true });
  await host.smoothTurn(steps(4));
  assert.match(await host.status(), /Keep-alive: nothing saved/);
});

test('a server that never ends its responses delays nothing, and its sockets are closed', async () => {
  await dsh.reset();
  dsh.front.beforeEnd = never;
  await dsh.smoothTurn(steps(3));
  await until(() => dsh.stepRequests().every((request) => request.wasCut));
  assert.equal(dsh.stepRequests().length, 4);
});

for (const moment of ['before the headers', 'in mid-response']) {
  test(`a cancel ${moment} closes the request, and nothing is sent again`, async () => {
    await dsh.reset();
    const session = await dsh.open();
    await dsh.smoothTurn(['Done.'], session);
    const cancel = () => session.cancel().then(never);
    if (moment === 'before the headers') dsh.front.onBody = cancel;
    // The words of the last event, inside an event, must not be taken for it.
    const words = `\ndata: [DONE]\n${' '.repeat(1000)}`;
    const shown = (await session.events('assistant/chunk')).length;
    const whenShown = () => until(async () => (await session.events('assistant/chunk')).length > shown);
    const turn = await session.turn([[words, whenShown, cancel]]);
    await until(() => dsh.stepRequests()[1].wasCut);
    assert.deepEqual([turn.reason.kind, dsh.stepRequests().length], ['aborted', 2]);
  });
}

for (const death of ['reset', 'closed', 'silent']) {
  test(`a kept socket that has died (${death}) costs no error or retry, and the model runs once`, async (t) => {
    await dsh.reset();
    await dsh.hurry(t);
    const session = await dsh.open();
    await dsh.smoothTurn(['Done.'], session);
    await dsh.skipTime(5000);
    dsh.link.kill(death);
    const { requests } = await dsh.smoothTurn(['Done.'], session);
    assert.equal(requests.length, 1);
    assert.match(await dsh.status(), /1 request sent again/);
  });
}

test('after a long sleep no kept socket is tried', async () => {
  await dsh.reset();
  await dsh.smoothTurn(['Done.']);
  await dsh.skipTime(600_000);
  dsh.link.kill('reset');
  await dsh.smoothTurn(['Done.']);
  assert.doesNotMatch(await dsh.status(), /sent again/);
});

test('a request that the server had time to run is retried only by dsh, in the open', async () => {
  await dsh.reset();
  const session = await dsh.open();
  await dsh.smoothTurn(['Done.'], session);
  dsh.front.onBody = (request) => {
    dsh.front.onBody = undefined;
    return new Promise((resolve) => setTimeout(() => resolve(request.socket.destroy()), 2500));
  };
  await session.turn(['Done.']);
  assert.equal((await session.events('llm/retry')).length, 1);
  assert.equal(dsh.stepRequests().length, 3);
});

test('a server that was only slow still gives the answer, the copy is cancelled and named, and it is not repeated', async (t) => {
  await dsh.reset();
  await dsh.hurry(t);
  const session = await dsh.open();
  await dsh.smoothTurn(['Done.'], session);
  await dsh.skipTime(5000);
  dsh.front.onBody = () =>
    dsh.stepRequests().length === 2 ? until(() => dsh.stepRequests().length === 3).then(() => false) : never();
  assert.equal((await session.turn(['Done.'])).reason.kind, 'completed');
  await until(() => dsh.stepRequests()[2].wasCut && /sent one request twice/.test(dsh.output()));
  assert.match(await dsh.status(), /paused for up to an hour/);
});

test('a gateway that holds its headers until the first token is never sent a request twice', async (t) => {
  await dsh.reset();
  await dsh.hurry(t);
  const session = await dsh.open();
  // On the hurried clock, the later waits are 40 s each.
  const waits = [1500, 4000, 4000];
  dsh.front.onBody = (_request, _response, { isStep }) => isStep && sleep(waits.shift());
  await dsh.smoothTurn(['Done.'], session);
  await dsh.smoothTurn(['Done.'], session);
  await dsh.skipTime(5000);
  dsh.link.kill('silent');
  await dsh.smoothTurn(['Done.'], session);
  assert.deepEqual([dsh.stepRequests().length, connectionsOf(dsh.stepRequests())], [3, 2]);
  assert.doesNotMatch(await dsh.status(), /sent again/);
});

test('unloading closes idle sockets and restores fetch, and a response in flight goes on', async () => {
  await dsh.reset();
  await dsh.smoothTurn([['Half, ', () => dsh.configure({ disabled: true }), 'and the rest.']]);
  await until(() => dsh.stepRequests()[0].socket.destroyed);
  assert.match(await dsh.inHost(() => String(fetch)), /internal\/deps\/undici/);
});

test('a response that outlives the plugin can still be cancelled', async () => {
  await dsh.reset();
  const session = await dsh.open();
  const whenShown = () => until(async () => (await session.events('assistant/chunk')).length);
  await session.turn([['Half, ', whenShown, () => dsh.configure({ disabled: true }), session.cancel, never]]);
  await until(() => dsh.stepRequests()[0].wasCut);
});

test('a wrapper of fetch that was there first is never handed a dispatcher of ours', async (t) => {
  await dsh.configure({ disabled: true });
  await withPlugin(t, dsh, 'wrapper', wrapFetch);
  await dsh.reset();
  await dsh.smoothTurn(steps(1));
  assert.deepEqual([...new Set(await dsh.inHost((host) => host.notes.dispatchersSeen))], [false]);
  assert.match(await dsh.status(), /close as in stock: another plugin wraps fetch/);
});

for (const kind of ['factory', 'options', 'compose']) {
  test(`a global dispatcher with its own ${kind} carries every request`, async (t) => {
    await dsh.reset();
    await dsh.smoothTurn(['Done.']);
    await withPlugin(
      t,
      dsh,
      'dispatcher',
      `(scope, host) => {
        const keys = [1, 2].map((version) => Symbol.for('undici.globalDispatcher.' + version));
        const before = keys.map((key) => globalThis[key]);
        const Agent = (before[1] ?? before[0]).constructor;
        const own = {
          factory: () => new Agent({ factory: () => new Agent() }),
          options: () => new Agent({ connect: { timeout: 9000 } }),
          compose: () => new Agent().compose((dispatch) => (options, handler) => dispatch(options, handler)),
        }.${kind}();
        host.notes.connects = 0;
        own.on('connect', () => host.notes.connects++);
        keys.forEach((key, index) => before[index] && (globalThis[key] = own));
        scope.effect(() => () => keys.forEach((key, index) => (globalThis[key] = before[index])));
      }`,
    );
    await dsh.smoothTurn(steps(1));
    const [first, ...later] = dsh.stepRequests();
    assert.ok(later.every((request) => request.connection !== first.connection));
    assert.ok((await dsh.inHost((host) => host.notes.connects)) > 0);
    assert.match(await dsh.status(), /close as in stock: a proxy or another dispatcher/);
  });
}

test('with NODE_USE_ENV_PROXY every connection goes through the proxy', async (t) => {
  let tunnels = 0;
  const proxy = createServer().on('connect', (request, client) => {
    tunnels++;
    const { hostname, port } = new URL(`http://${request.url}`);
    if (hostname !== '127.0.0.1') return client.destroy();
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    const upstream = connect(port, hostname);
    for (const socket of [client, upstream]) socket.on('error', () => {});
    client.on('close', () => upstream.destroy());
    client.pipe(upstream).pipe(client);
  });
  await once(proxy.listen(0, '127.0.0.1').unref(), 'listening');
  const env = { NODE_USE_ENV_PROXY: '1', HTTPS_PROXY: `http://127.0.0.1:${proxy.address().port}` };
  const host = await startRemote(t, { env, config: { connection: { earlyUpload: true } } });
  await host.smoothTurn(steps(3));
  assert.ok(tunnels >= connectionsOf(host.front.requests));
  assert.match(await host.status(), /Standing aside: a proxy/);
});

/** A dsh with an HTTP MCP server behind a link. `writes` holds the key of each `put` that the server ran. */
async function startWithStore(t) {
  const writes = [];
  const server = createServer(async (request, response) => {
    if (request.method !== 'POST') return response.writeHead(405).end();
    const { id, method, params } = await json(request);
    if (id === undefined) return response.writeHead(202).end();
    if (method === 'tools/call') writes.push(params.arguments.key);
    const result = {
      initialize: { ...params, capabilities: { tools: {} }, serverInfo: { name: 'store', version: '1' } },
      'tools/list': { tools: [{ name: 'put', inputSchema: { type: 'object' } }] },
      'tools/call': { content: [{ type: 'text', text: 'stored' }] },
    }[method];
    response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify({ jsonrpc: '2.0', id, result }));
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  t.after(() => server.closeAllConnections());
  const front = await startFront(`http://127.0.0.1:${server.address().port}`);
  front.beforeEnd = undefined;
  const toServer = await startLink(front.port, link);
  const host = await startRemote(t, { servers: { store: { url: `${toServer.url}/mcp` } } });
  return { host, front, toServer, writes };
}

const put = (key) => call('mcp__store__put', { key });

test('an MCP server that refuses the check and then closes the connection still gets every call', async (t) => {
  const { host, front, writes } = await startWithStore(t);
  const refused = new Set();
  front.onHeaders = ({ method, socket }, response) => {
    if (refused.has(socket)) return socket.destroy();
    return method === 'OPTIONS' && refused.add(socket) && response.writeHead(400).end();
  };
  const { results } = await host.smoothTurn([put('a'), [() => host.skipTime(5000), put('b')]]);
  assert.deepEqual([results, writes, refused.size], [['stored', 'stored'], ['a', 'b'], 1]);
});

test('an MCP connection outlives a slow tool, and a write never meets a dead socket', async (t) => {
  const { host, front, toServer, writes } = await startWithStore(t);
  const later = (key, death) => [() => host.skipTime(5000).then(() => death && toServer.kill(death)), put(key)];

  const first = await host.smoothTurn([put('a'), bash('sleep 5'), put('b')]);
  assert.equal(connectionsOf(front.requests.filter(({ body }) => body?.includes('tools/call'))), 1);
  const second = await host.smoothTurn([later('c', 'reset'), later('d', 'silent')]);
  assert.deepEqual([first.results[0], first.results[2], ...second.results], Array(4).fill('stored'));
  assert.deepEqual(writes, ['a', 'b', 'c', 'd']);
  assert.ok(front.requests.every(({ method, headers }) => method !== 'OPTIONS' || !headers['mcp-protocol-version']));
});
