import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate as settle } from 'node:timers/promises';
import toolkit from './subject.js';

/** A runner for calls named `get…`, which read, and any others, which are exclusive. */
function runnerOf(options) {
  const started = [];
  const runner = toolkit.createCallRunner({
    run: (call) => started.push(call.name) && call.arguments,
    effectOf: ({ name }) => (name.startsWith('get') ? { kind: 'read' } : undefined),
    ...options,
  });
  const send = (index, name, argumentsDelta = '{}') => runner.push({ index, name, argumentsDelta });
  return { ...runner, send, started: () => settle(started) };
}
const kinds = (outcomes) => outcomes.map(({ kind }) => kind);

test('a read starts as its arguments close; a write and all after it wait for finish', async () => {
  const { send, started, finish } = runnerOf();
  send(0, 'get', '{"n":');
  assert.deepEqual(await started(), []);
  send(0, '', '1}');
  send(1, 'put');
  send(2, 'get', '{"n":1}');
  assert.deepEqual(await started(), ['get']);
  const outcomes = await finish();
  assert.deepEqual(outcomes[0], { kind: 'done', value: { n: 1 }, call: { id: '', name: 'get', arguments: { n: 1 } } });
  assert.deepEqual(await finish(), outcomes);
  assert.deepEqual(await started(), ['get', 'put', 'get']);
});

test('no text means no arguments, and a call whose arguments are broken fails without running', async () => {
  const { send, started, finish } = runnerOf();
  send(0, 'put_empty', '');
  send(1, 'put_cut', '{"a":');
  send(2, 'put_twice', '{"a":1}{"a":2}');
  const outcomes = await finish();
  assert.deepEqual([kinds(outcomes), await started()], [['done', 'failed', 'failed'], ['put_empty']]);
  assert.match(outcomes[1].error.message, /arguments must be an object/);
});

test('effectOf sees only arguments that are an object, so a broken call costs the others nothing', async () => {
  const { send, finish } = runnerOf({ effectOf: (call) => ({ kind: 'read', paths: [call.arguments.path.trim()] }) });
  for (const [index, json] of ['{"path":"a"}', '{"path":}', 'null', '{"pa'].entries()) send(index, 'get', json);
  assert.deepEqual(kinds(await finish()), ['done', 'failed', 'failed', 'failed']);
});

test('a read that changes after it has started does not keep its first result', async () => {
  const { send, push, finish } = runnerOf();
  send(0, 'get');
  push({ index: 0, arguments: '{"n":2}' });
  assert.deepEqual((await finish())[0].value, { n: 2 });
});

for (const how of ['abort', 'signal']) {
  test(`after ${how}, the call in flight is told and nothing more starts`, async () => {
    const controller = new AbortController();
    const run = (_call, signal) => new Promise((_, reject) => signal.addEventListener('abort', reject));
    const runner = runnerOf({ run, limit: 1, signal: controller.signal });
    for (const [index, name] of ['get', 'get', 'put'].entries()) runner.send(index, name);
    await settle();
    (how === 'abort' ? runner : controller).abort();
    assert.deepEqual(kinds(await runner.finish()), ['failed', 'skipped', 'skipped']);
  });
}
