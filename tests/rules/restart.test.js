import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate as settled } from 'node:timers/promises';
import { source } from '../support/source.js';

const { keepRunning } = await source('lib/rules/restart.ts');

function fakeChild() {
  const child = {};
  child.closed = new Promise((resolve) => Object.assign(child, { close: async () => resolve('ended') }));
  return child;
}

test('restarts come ever later, and soon again after a healthy minute', async (t) => {
  t.mock.timers.enable({ apis: ['setTimeout', 'Date'] });
  const restarter = keepRunning(fakeChild, () => {});
  const delayAfter = async (lifeMs) => {
    t.mock.timers.tick(lifeMs);
    restarter.current().close();
    await settled();
    const diedAt = Date.now();
    while (!restarter.current()) t.mock.timers.tick(50);
    return Date.now() - diedAt;
  };
  assert.deepEqual(
    [await delayAfter(0), await delayAfter(0), await delayAfter(0), await delayAfter(61_000)],
    [250, 500, 1000, 250],
  );
});

test('a start that throws counts as a death, and nothing starts after stop', async (t) => {
  t.mock.timers.enable({ apis: ['setTimeout'] });
  const [start, onDeath] = [t.mock.fn(() => assert.fail('no such program')), t.mock.fn()];
  const restarter = keepRunning(start, onDeath);
  await settled();
  await restarter.stop();
  t.mock.timers.tick(1e6);
  assert.deepEqual([start.mock.callCount(), onDeath.mock.calls[0].arguments[0].message], [1, 'no such program']);
});
