import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { DSH, NODE } from '../bed/install.js';
import { endToEnd, TRUST } from '../bed/link.js';
import { speakMessages, startRemote, steps, wrapFetch } from '../bed/remote.js';
import { environment, subagent, withPlugin } from '../bed/testing.js';
import { scratch } from '../support/scratch.js';
import { until } from '../support/waiting.js';

const EARLY = { earlyUpload: true };
const config = { connection: EARLY };
const dsh = await startRemote(undefined, { config });

const held = (host = dsh) => host.front.requests.filter(({ isEarly, hash, isClosed }) => isEarly && !hash && !isClosed);
const uploads = () => dsh.front.requests.filter((request) => request.isEarly);
/** How each step's request came: E for early, p for plainly. */
const ways = (host = dsh) => host.stepRequests().map(({ isEarly }) => (isEarly ? 'E' : 'p'));
const whenHeld = () => until(() => held().length);

/** Records the bodies that dsh's adapters build, without touching `fetch`. Gives a function that returns their hashes. */
async function recordBodies(host) {
  await host.inHost(({ notes }) => {
    const { stringify } = JSON;
    notes.hashes = [];
    JSON.stringify = (value, ...rest) => {
      const text = stringify(value, ...rest);
      if (value?.stream === true) notes.hashes.push(process.getBuiltinModule('crypto').hash('sha256', text));
      return text;
    };
  });
  return () => host.inHost(({ notes }) => notes.hashes.toSorted());
}
const received = (host) => host.front.requests.flatMap((request) => request.hash ?? []).sort();

for (const [name, options] of Object.entries({
  'the DeepSeek adapter': {},
  'the pi-ai adapter': { piAi: true },
  'early upload without keep-alive': { config: { connection: { ...EARLY, keepAlive: false } } },
})) {
  test(`${name}: the server gets what dsh built, over retries, steers, forks, compaction and 20 agents`, async (t) => {
    const host = await startRemote(t, { config, ...options });
    const built = await recordBodies(host);
    const session = await host.open();
    const [read] = steps(1);
    host.model.script('Fork', steps(2));
    const steer = () => session.steer('改一下 🙂');
    const responses = [read, read, { status: 503 }, [steer, read], subagent('Fork', 'subagent_fork'), read];
    const { reason } = await session.turn(responses, { prompt: `长 🙂 ${'history '.repeat(20_000)}` });
    assert.deepEqual([reason.kind, ways(host).slice(0, 5).join('')], ['completed', 'pEEpE']);
    assert.equal((await session.events('llm/retry')).length, 1);
    const [plain, early] = host.stepRequests();
    assert.deepEqual(Object.entries(endToEnd(early.headers)), Object.entries(endToEnd(plain.headers)));

    assert.equal((await session.command('/compact')).kind, 'success');
    await session.turn(steps(1));
    const turns = await Promise.all(Array.from({ length: 20 }, () => host.turn(steps(2))));
    assert.ok(turns.every((turn) => turn.reason.kind === 'completed'));
    await until(async () => String(await built()) === String(received(host)) && !held(host).length);
  });
}

test('the Messages protocol, whose cache marks move with each request, is uploaded early too', async (t) => {
  const host = await startRemote(t, { config, api: 'anthropic-messages' });
  const built = await recordBodies(host);
  speakMessages(host.front, 3);
  await host.smoothTurn([]);
  assert.equal(ways(host).join(''), 'pEEE');
  assert.match(String(host.stepRequests()[0].body), /"cache_control"/);
  assert.deepEqual(received(host), await built());
});

const REFUSALS = {
  ...Object.fromEntries(
    [411, 400, 408, 413, 501].map((status) => [
      `HTTP ${status}`,
      (_, response) => response.writeHead(status).end('No'),
    ]),
  ),
  'HTTP 307': (request, response) => response.writeHead(307, { location: request.url }).end(),
  'closing the connection': (request) => request.socket.destroy(),
};
for (const [how, refuse] of Object.entries(REFUSALS)) {
  for (const [moment, hook] of Object.entries({ early: 'onHeaders', late: 'onBody' })) {
    test(`a route that refuses ${moment} with ${how} gets a plain request, unseen, and no second try`, async () => {
      await dsh.reset(EARLY);
      dsh.front[hook] = (request, response, record) => record.isEarly && refuse(request, response);
      const [first, ...rest] = steps(3);
      const { requests } = await dsh.smoothTurn([[() => until(() => uploads().length), first], ...rest]);
      assert.deepEqual([requests.length, uploads().length], [4, 1]);
      assert.match(await dsh.status(), new RegExp(`not tried again, because it refused one \\w+ ${how}`));
    });
  }
}

test('a route that never answers an early upload gets a plain request', async (t) => {
  await dsh.reset(EARLY);
  await dsh.hurry(t);
  dsh.front.onBody = (_request, _response, record) => record.isEarly;
  assert.equal((await dsh.smoothTurn(steps(2))).requests.length, 3);
  assert.match(await dsh.status(), /because it did not answer one/);
});

test("an error that the plain request gets as well reaches dsh, and is not the route's fault", async () => {
  await dsh.reset(EARLY);
  const failure = { status: 400, message: 'a bad request' };
  const { reason } = await dsh.turn([...steps(1), failure, failure]);
  assert.match(JSON.stringify(reason), /a bad request/);
  assert.doesNotMatch(await dsh.status(), /not tried again/);
});

test('a 429 is left to dsh, unless the next early upload gets one too', async () => {
  await dsh.reset(EARLY);
  dsh.front.onBody = (_request, response, record) => record.isEarly && response.writeHead(429).end();
  const session = await dsh.open();
  await session.turn(steps(4));
  assert.deepEqual([(await session.events('llm/retry')).length, uploads().length], [1, 2]);
});

test('a request whose headers have changed is sent plainly, with the new ones', async (t) => {
  await dsh.reset(EARLY);
  await withPlugin(t, dsh, 'new keys', (scope, host) => {
    const credentials = host.ctx.get('credentials');
    const { resolve } = credentials;
    let number = 0;
    credentials.resolve = async () => ({ value: `key-${number++}` });
    scope.effect(() => () => Object.assign(credentials, { resolve }));
  });
  await dsh.smoothTurn(steps(5));
  const keys = dsh.stepRequests().map(({ headers }) => headers.authorization);
  assert.deepEqual([ways().join(''), new Set(keys).size], ['pppppp', 6]);
  assert.match(await dsh.status(), /starts differently/);
});

test('a route that redirects is followed, and gets no early upload', async () => {
  await dsh.reset(EARLY);
  dsh.front.onBody = (request, response, record) => {
    record.isStep &&= request.url.startsWith('/moved');
    return !request.url.startsWith('/moved') && response.writeHead(307, { location: `/moved${request.url}` }).end();
  };
  assert.equal((await dsh.smoothTurn(steps(2))).requests.length, 3);
  assert.equal(uploads().length, 0);
});

for (const [cause, end] of Object.entries({
  'the turn ends': undefined,
  'the user cancels': (session) => session.cancel(),
  'the plugin is unloaded': () => dsh.configure({ disabled: true }),
  'it has been held too long': () => {},
})) {
  test(`a held request is dropped unfinished when ${cause}`, async (t) => {
    await dsh.reset(EARLY);
    if (cause.endsWith('too long')) await dsh.hurry(t);
    const session = await dsh.open();
    const isDropped = () => until(() => uploads()[0].wasCut);
    const dropInMidResponse = end ? [() => end(session), isDropped] : [];
    await session.turn([['Some ', whenHeld, ...dropInMidResponse, 'text.']]);
    await isDropped();
    assert.deepEqual([uploads().length, uploads()[0].hash], [1, undefined]);
  });
}

test('no more than eight requests are held at once', async () => {
  await dsh.reset(EARLY);
  const isStreaming = async (session) => (await session.events('assistant/chunk')).length > 0;
  const sessions = await Promise.all(Array.from({ length: 12 }, () => dsh.open()));
  const allStream = until(async () => (await Promise.all(sessions.map(isStreaming))).every(Boolean));
  const ready = allStream.then(() => until(() => held().length >= 8));
  await Promise.all(sessions.map((session) => session.turn([['Some words. '.repeat(9), () => ready, 'text.']])));
  assert.equal(uploads().length, 8);
});

test('beside a plugin that wraps fetch it stands aside and says so', async (t) => {
  await dsh.reset(EARLY);
  await withPlugin(t, dsh, 'wrapper', wrapFetch);
  await dsh.smoothTurn(steps(2));
  assert.equal(uploads().length, 0);
  assert.match(await dsh.status(), /Standing aside: another plugin wraps fetch/);
});

test('a headless run exits with a kept socket, a held request and a response that never ends', async () => {
  await dsh.reset(EARLY);
  const home = scratch();
  const plugin = new URL('../../dist/plugin.js', import.meta.url).href;
  writeFileSync(
    join(home, 'cordis.patch.yml'),
    JSON.stringify([{ insert: [{ id: 'slipstream', name: plugin, config }] }]),
  );
  dsh.model.script('Read', [...steps(1), [whenHeld, 'Done.']]);
  dsh.front.beforeEnd = () => dsh.stepRequests().length === 2 && new Promise(() => {});
  const env = { ...environment(home, dsh.link.url), ...TRUST };
  // This is well under the time for which a socket is kept or a request held.
  const options = { cwd: dsh.cwd, env, stdio: 'ignore', timeout: 40_000, killSignal: 'SIGKILL' };
  const child = spawn(NODE, [DSH, '--profile', 'headless', 'Read'], options);
  assert.deepEqual([...(await once(child, 'exit')), ways().join('')], [0, null, 'pE']);
});
