// The `proxy` command as a real process: what passes through it, which guesses it serves, and how it ends.
import assert from 'node:assert/strict';
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { scratch } from '../support/scratch.js';
import { isAlive, until } from '../support/waiting.js';
import { browse, SHOP, startProxy } from './proxy-host.js';
import { runCli } from './support.js';

const posixOnly = { skip: process.platform === 'win32' };
const script = (code) => [process.execPath, '-e', code];

/** A home whose model knows that the first item of a list is read next. A proxy with no --guess taught it. */
const taughtHome = scratch();
const teacher = startProxy({ after() {} }, { flags: [], home: taughtHome });
await teacher.request('tools/list');
await browse(teacher, 30);
await teacher.close();

async function taught(t, options) {
  const home = scratch();
  cpSync(taughtHome, home, { recursive: true });
  const host = startProxy(t, { home, ...options });
  await host.request('tools/list');
  return host;
}

test('with no --guess it only learns, and stores no value', () => {
  assert.equal(teacher.guessCount(), 0);
  const folder = join(taughtHome, 'slipstream', 'server-models');
  const [file, ...others] = readdirSync(folder);
  const text = readFileSync(join(folder, file), 'utf8');
  assert.deepEqual([JSON.parse(text).data.steps, others], [60, []]);
  assert.doesNotMatch(file + text, /item-|shop/);
});

test('every line passes both ways as it was written', async (t) => {
  const lines = [
    '{"jsonrpc":"2.0","id":12345678901234567891,"method":"tools/call","params":{"name":"get","arguments":{"n":1.0}}}',
    '{ "method" : "made/up", "params" : "你好\\u0041" }\r',
    '[{"id":1,"method":"tools/call","params":{"name":"get"}},{"id":2,"method":"ping"}]',
    '{"id":3,"method":"tools/call","params":null}',
    '{"id":4,"method":"tools/call","params":{"name":{"toString":1}}}',
    '{"id":5,"method":{"toString":1}}',
    `{"id":6,"method":"tools/call","params":{"name":"get","arguments":{"a":${'['.repeat(50_000)}${']'.repeat(50_000)}}}}`,
    `{"id":6,"result":{"structuredContent":${'['.repeat(50_000)}${']'.repeat(50_000)}}}`,
    '{"id":4,"error":{"code":{"toString":1}}}',
    'A banner, not JSON',
    'null',
  ];
  const host = startProxy(t, { server: script('process.stdin.pipe(process.stdout)') });
  const chunks = [];
  host.child.stdout.on('data', (chunk) => chunks.push(chunk));
  host.child.stdin.write(lines.join('\n'));
  assert.equal(await host.close(), 0);
  assert.equal(Buffer.concat(chunks).toString(), `${lines.join('\n')}\n`);
});

test("the server gets the host's environment, secrets included", async (t) => {
  const { env } = await startProxy(t, { env: { SHOP_TOKEN: 'from the host' } }).request('ping');
  assert.equal(env.SHOP_TOKEN, 'from the host');
});

test('a guess that is done answers one call, with the bytes that the server wrote', async (t) => {
  const host = await taught(t);
  const [id] = await host.listAndAwaitGuess();
  await host.request('ping');
  const calls = [host.start('get', { id }), host.start('get', { id })];
  await Promise.all(calls);
  assert.deepEqual(host.sendersOf(id).slice(0, 2), ['proxy', 'host']);
  const [guessed, sent] = calls.map((call) => host.lines.find((line) => line.includes(`"id":${call.id},`)));
  assert.equal(guessed.replace(`"id":${calls[0].id},`, `"id":${calls[1].id},`), sent);
  assert.match(guessed, /12345678901234567891/);
  assert.ok(!host.lines.join().includes(host.getsOf(id)[0].id));
});

test("a running guess answers too, and its progress arrives under the host's token", async (t) => {
  const host = await taught(t);
  host.configure({ holds: ['get'] });
  const [id] = await host.listAndAwaitGuess();
  const answer = host.call('get', { id }, { _meta: { progressToken: 'mine $&', 'claudecode/toolUseId': 'a' } });
  const progress = () => host.lines.map(JSON.parse).flatMap(({ params }) => params ?? []);
  await until(() => progress().length);
  host.release();
  assert.deepEqual([await answer, host.sendersOf(id)], [{ id, version: 0 }, ['proxy']]);
  assert.deepEqual(
    progress(),
    [1, 2].map((step) => ({ progressToken: 'mine $&', progress: step })),
  );
});

test("a guess carries the last call's _meta, and answers only a call with the same", async (t) => {
  const host = await taught(t);
  const [id] = await host.listAndAwaitGuess({ _meta: { tenant: 'a' } });
  assert.equal(host.getsOf(id)[0].params._meta.tenant, 'a');
  await host.call('get', { id }, { _meta: { tenant: 'b' } });
  assert.deepEqual(host.sendersOf(id).slice(0, 2), ['proxy', 'host']);
});

for (const [what, interfere] of [
  ['a call to another tool', (host) => host.call('put')],
  [
    'a write inside a batch',
    (host) => host.child.stdin.write('[{"id":0,"method":"tools/call","params":{"name":"put"}}]\n'),
  ],
  ['a change of roots', (host) => host.send({ method: 'notifications/roots/list_changed' })],
  ['a new list of roots', (host) => host.send({ id: 'roots', result: { roots: [] } })],
]) {
  test(`${what} drops the guesses`, async (t) => {
    // A guess that expires is cancelled too, so none may expire here.
    const host = await taught(t, { flags: ['--guess', 'get', '--max-age', '3600'] });
    host.configure({ holds: ['get'] });
    const [id] = await host.listAndAwaitGuess();
    await interfere(host);
    await until(() => host.cancelled().includes(host.getsOf(id)[0].id));
  });
}

test('a guess that was done before a write is not served after it', async (t) => {
  const host = await taught(t);
  const [id] = await host.listAndAwaitGuess();
  await host.request('ping');
  await host.call('put');
  assert.equal((await host.call('get', { id })).version, 1);
});

const taskNotice = { method: 'notifications/tasks/status', params: { status: 'completed' } };
for (const [what, begin, end] of [
  ['a request of an unknown kind', (host) => host.send({ id: 0, method: 'store/reset' }), { id: 0, result: {} }],
  ['a wait for a task', (host) => host.send({ id: 0, method: 'tasks/result' }), { id: 0, result: {} }],
  ['a listing of tasks', (host) => host.send({ id: 0, method: 'tasks/list' }), { id: 0, result: {} }],
  ['a task', () => {}, taskNotice],
  ['a call that was given up long ago', () => {}, { id: 'cancelled', result: { content: [] } }],
]) {
  test(`a guess made during ${what} is not served after its end`, async (t) => {
    const host = await taught(t);
    begin(host);
    const [id] = await host.listAndAwaitGuess();
    host.send({ method: 'say/list', params: end });
    await host.request('ping');
    await host.call('get', { id });
    assert.deepEqual(host.sendersOf(id).slice(0, 2), ['proxy', 'host']);
  });
}

test('a call with parameters that a guess lacks goes to the server', async (t) => {
  const host = await taught(t);
  const [id] = await host.listAndAwaitGuess();
  await host.call('get', { id }, { task: { ttl: 1000 } });
  assert.deepEqual(host.sendersOf(id).slice(0, 2), ['proxy', 'host']);
});

test('a request with a number that parsing would round goes to the server as written', async (t) => {
  const host = await taught(t);
  const [id] = await host.listAndAwaitGuess();
  const line = `{"id":12345678901234567891,"method":"tools/call","params":{"name":"get","arguments":{"id":"${id}"}}}`;
  host.child.stdin.write(`${line}\n`);
  await until(() => host.received().includes(line));
});

test('a guess older than --max-age is not served', async (t) => {
  const host = await taught(t, { flags: ['--guess', 'get', '--max-age', '0.05'] });
  const [id] = await host.listAndAwaitGuess();
  await sleep(100);
  await host.call('get', { id });
  assert.deepEqual(host.sendersOf(id).slice(0, 2), ['proxy', 'host']);
});

test('a guess that fails, before or after the host asks, is not served', async (t) => {
  const host = await taught(t);
  for (const holds of [[], ['get']]) {
    host.configure({ holds, failsGuesses: 'no luck' });
    const [id] = await host.listAndAwaitGuess();
    await host.request('ping');
    const answer = host.call('get', { id });
    host.configure({ holds: [] });
    host.release();
    assert.deepEqual(await answer, { id, version: 0 });
  }
  assert.doesNotMatch(host.lines.join(), /no luck/);
});

test('a call that no guess answers cancels the running guesses before it is sent', async (t) => {
  const host = await taught(t);
  host.configure({ holds: ['get'] });
  const [id] = await host.listAndAwaitGuess();
  host.start('get', { id: 'another' });
  await until(() => host.getsOf('another').length);
  assert.ok(host.cancelled().includes(host.getsOf(id)[0].id));
});

test("the host's cancellation reaches the request that the server knows, guess or not", async (t) => {
  const host = await taught(t);
  host.configure({ holds: ['get'] });
  const [id] = await host.listAndAwaitGuess();
  const [claimed, sent] = [host.start('get', { id }), host.start('get', { id: 'another' })];
  for (const call of [claimed, sent]) host.send({ method: 'notifications/cancelled', params: { requestId: call.id } });
  await until(() => host.cancelled().includes(sent.id));
  await host.request('ping');
  assert.ok(host.cancelled().includes(host.getsOf(id)[0].id));
  assert.deepEqual([host.cancelled().includes(claimed.id), host.sendersOf(id)], [false, ['proxy']]);
});

test('no guess starts while a write is running, even one that the host has cancelled', async (t) => {
  const host = await taught(t);
  await host.listAndAwaitGuess();
  host.configure({ holds: ['put'] });
  const write = host.start('put');
  host.send({ method: 'notifications/cancelled', params: { requestId: write.id } });
  await host.request('ping');
  const guesses = host.guessCount();
  for (let round = 0; round < 20; round++) {
    const [id] = await host.call('list');
    // These round trips leave the proxy time to start a guess, as the model's thinking would.
    for (let trip = 0; trip < 10; trip++) await host.request('ping');
    await host.call('get', { id });
  }
  assert.equal(host.guessCount(), guesses);
  host.release();
  await write;
  await host.listAndAwaitGuess();
});

test('a guess never prompts the user', async (t) => {
  const host = await taught(t);
  host.configure({ asksUser: true, holds: ['get'] });
  const [id] = await host.listAndAwaitGuess();
  await until(() => host.received().some((line) => line.includes('nobody can be asked')));
  await host.request('ping');
  assert.doesNotMatch(host.lines.join(), /elicitation/);
  host.start('get', { id });
  await until(() => host.lines.join().includes('elicitation'));
});

test('another server has a model of its own', async (t) => {
  const home = scratch();
  cpSync(taughtHome, home, { recursive: true });
  await startProxy(t, { home, server: [...SHOP, '--other'] }).close();
  const folder = join(home, 'slipstream', 'server-models');
  const steps = readdirSync(folder).map((file) => JSON.parse(readFileSync(join(folder, file), 'utf8')).data.steps);
  assert.deepEqual(steps.sort(), [0, 60]);
});

test('calls pass when the model cannot be stored', async (t) => {
  const home = scratch();
  writeFileSync(join(home, 'slipstream'), '');
  const host = startProxy(t, { home });
  await browse(host, 10);
  assert.equal(await host.close(), 0);
  assert.match(host.stderr(), /could not save the model/);
});

test('calls pass after a fault in prediction', async (t) => {
  const fault = "import { isMainThread } from 'node:worker_threads'; if (!isMainThread) Math.exp = null;";
  const host = await taught(t, { env: { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(fault)}` } });
  await browse(host, 1);
  await until(() => /prediction stopped after a fault/.test(host.stderr()));
  await browse(host, 3);
  assert.equal(await host.close(), 0);
});

for (const [how, end] of [
  ['closes its input', (host) => host.child.stdin.end()],
  ['sends SIGTERM', (host) => host.child.kill()],
]) {
  test(`when the host ${how}, a stubborn server ends, and so does the script that started it`, posixOnly, async (t) => {
    const stubborn = "process.on('SIGTERM', () => {}); console.log(process.pid); setInterval(() => {}, 1000)";
    const host = startProxy(t, { server: ['sh', '-c', '"$@"; true', 'sh', ...script(stubborn)] });
    const pid = Number(await until(() => host.lines[0]));
    end(host);
    await host.exited;
    await until(() => !isAlive(pid));
  });
}

test("a server's last words and exit code are the proxy's", async (t) => {
  const host = startProxy(t, {
    server: script("console.log('x'.repeat(1e6)); console.error('why'); process.exitCode = 3"),
  });
  assert.equal((await host.exited)[0], 3);
  assert.deepEqual([host.lines[0].length, host.stderr()], [1e6, 'why\n']);
});

test('wrong usage is refused with its cause', () => {
  for (const [args, message] of [
    [['node', 'server.js'], /the server's command must follow --/],
    [['--max-age', '0', '--', 'x'], /--max-age must be a number of seconds above 0 .* received "0"/],
    [['--guess', 'a,b', '--', 'x'], /--guess must be one tool name, .* received "a,b"/],
    [['--gues', 'a', '--', 'x'], /Unknown option '--gues'/],
    [['--', 'no-such-program'], /no-such-program could not start: .*ENOENT/],
  ]) {
    const { stderr, stdout, status } = runCli(scratch(), ['proxy', ...args]);
    assert.match(stderr, message);
    assert.deepEqual([status, stdout], [1, '']);
  }
});
