import assert from 'node:assert/strict';
import { AsyncLocalStorage } from 'node:async_hooks';
import { test } from 'node:test';
import { setImmediate as settle } from 'node:timers/promises';
import fc from 'fast-check';
import toolkit from './subject.js';

const { clashes, createScheduler } = toolkit;
const read = (...paths) => ({ kind: 'read', paths: paths.length ? paths : undefined });
const write = (...paths) => ({ kind: 'write', paths });

/** A pool whose calls end only when the test says so. */
function manualPool(options) {
  const pool = createScheduler(options);
  const running = new Map();
  return {
    pool,
    add: (name, effect) => pool.add(() => new Promise((resolve) => running.set(name, () => resolve(name))), effect),
    async running(...toFinish) {
      await settle();
      for (const name of toFinish) {
        running.get(name)();
        running.delete(name);
      }
      await settle();
      return [...running.keys()];
    },
  };
}

test('equal and nested paths clash with a write, however they are spelt', () => {
  const same = [
    ['a/b', 'a/b'],
    ['a', 'a/b/c'],
    ['a/', './a/x/../b'],
    ['C:\\Src\\A.ts', 'c:/src'],
    ['é', 'e\u0301'],
    ['/', '/a'],
  ];
  for (const [a, b] of same) assert.ok(clashes(write(a), read(b)) && clashes(write(b), write(a)), `${a} ${b}`);
  for (const [a, b] of [
    ['a/b', 'a/bc'],
    ['a', 'b'],
    ['C:\\a', 'D:\\a'],
  ])
    assert.ok(!clashes(write(a), write(b)));
});

test('a search with no path clashes with every write, and reads never clash', () => {
  assert.ok(clashes(read(), write('a')));
  assert.ok(!clashes(read(), read('a')));
  assert.ok(!clashes({ kind: 'read', paths: [] }, write('a')));
});

test('the pool rolls: a place is refilled as soon as any call ends', async () => {
  const { add, running, pool } = manualPool({ limit: 2 });
  for (const name of 'abc') add(name, read());
  assert.deepEqual(await running(), ['a', 'b']);
  assert.deepEqual(await running('b'), ['a', 'c']);
  add('d', read());
  assert.deepEqual(await running('c'), ['a', 'd']);
  await running('d', 'a');
  assert.deepEqual(
    (await pool.drain()).map(({ value }) => value),
    ['a', 'b', 'c', 'd'],
  );
});

test('a call with no effect given is a barrier', async () => {
  const { add, running } = manualPool();
  add('a', read());
  add('barrier');
  add('b', read());
  assert.deepEqual(await running(), ['a']);
  assert.deepEqual(await running('a'), ['barrier']);
  assert.deepEqual(await running('barrier'), ['b']);
});

test("a throw, or an effect that makes no sense, loses no sibling's result", async () => {
  const pool = createScheduler();
  const error = new Error('no');
  pool.add(() => settle('a'), write('a'));
  pool.add(() => 'never', { kind: 'write', paths: [7] });
  pool.add(() => {
    throw error;
  }, read());
  pool.add(() => 'd', read());
  const outcomes = await pool.drain();
  assert.deepEqual(
    outcomes.map(({ kind }) => kind),
    ['done', 'failed', 'failed', 'done'],
  );
  assert.equal(outcomes[2].error, error);
});

test('abort waits for what started and reports what did not', async () => {
  const controller = new AbortController();
  const { add, running, pool } = manualPool({ limit: 1, signal: controller.signal });
  for (const name of 'abc') add(name, read());
  await running();
  controller.abort();
  const drained = pool.drain();
  assert.deepEqual(await running('a'), []);
  assert.deepEqual(await drained, [{ kind: 'done', value: 'a' }, { kind: 'skipped' }, { kind: 'skipped' }]);
});

test('a queued call runs in the async context that added it', async () => {
  const storage = new AsyncLocalStorage();
  const pool = createScheduler({ limit: 1 });
  for (const name of 'abc') storage.run(name, () => pool.add(() => settle(storage.getStore())));
  assert.deepEqual(
    (await pool.drain()).map(({ value }) => value),
    ['a', 'b', 'c'],
  );
});

test('a limit below 1 is refused by name', () => {
  assert.throws(() => createScheduler({ limit: 0 }), /limit must be at least 1, received 0/);
});

test('any batch gives the results of running it one by one', async () => {
  const calls = fc.array(
    fc.record({
      kind: fc.constantFrom('read', 'write', 'all', 'exclusive'),
      path: fc.constantFrom('a', 'b', 'c'),
      ticks: fc.nat(6),
    }),
  );
  const run = async (batch, limit) => {
    const pool = createScheduler({ limit });
    const disk = {};
    for (const [index, { kind, path, ticks }] of batch.entries()) {
      const effect = { read: read(path), write: write(path), all: read(), exclusive: undefined }[kind];
      pool.add(async () => {
        for (let tick = 0; tick < ticks; tick++) await settle();
        if (kind === 'write' || kind === 'exclusive') disk[path] = `${disk[path]} ${index}`;
        return kind === 'all' ? { ...disk } : disk[path];
      }, effect);
    }
    return pool.drain();
  };
  const property = fc.asyncProperty(calls, async (batch) => assert.deepEqual(await run(batch, 4), await run(batch, 1)));
  await fc.assert(property, { seed: 3, numRuns: 150 });
});

test('a path that is added to an effect later counts', () => {
  const effect = write('a');
  assert.ok(!clashes(effect, read('b')));
  effect.paths.push('b');
  assert.ok(clashes(effect, read('b')));
});

test('a call with a misspelt effect fails instead of running beside the others', async () => {
  const { error } = await createScheduler().add(() => assert.fail(), { kind: 'Write', paths: ['a'] });
  assert.match(error.message, /kind must be read or write or exclusive, received 'Write'/);
});

test('an outcome that the caller has received is not kept, and drain has all the others', async () => {
  const pool = createScheduler();
  assert.deepEqual(await pool.add(() => 'received'), { kind: 'done', value: 'received' });
  pool.add(() => 'ignored');
  await settle();
  const awaitedToo = pool.add(() => settle('still running')).finally(() => {});
  assert.deepEqual(
    (await pool.drain()).map(({ value }) => value),
    ['ignored', 'still running'],
  );
  assert.equal((await awaitedToo).value, 'still running');
});
