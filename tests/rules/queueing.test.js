import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { source } from '../support/source.js';

const { detectQueue, pauseBeforeResend } = await source('lib/rules/queueing.ts');

/** The spans of calls sent `gap` apart to a server with this many workers. */
function spansOf(serviceTimes, workers, gap = 0) {
  const freeAt = Array(Math.min(workers, serviceTimes.length)).fill(0);
  return serviceTimes.map((ms, index) => {
    const worker = freeAt.indexOf(Math.min(...freeAt));
    freeAt[worker] = Math.max(freeAt[worker], index * gap) + ms;
    return { start: index * gap, end: freeAt[worker] };
  });
}

test('a queue is found with its workers, whether calls arrive together or as they stream', () => {
  assert.deepEqual(detectQueue(spansOf([300, 310, 290], 1)), { workers: 1, serviceMs: [300, 310, 290] });
  assert.equal(detectQueue(spansOf([500, 820, 660, 900, 580, 740], 1, 290)).workers, 1);
  assert.equal(detectQueue(spansOf(Array(6).fill(400), 2)).workers, 2);
});

test('calls of different lengths, two calls and instant calls show no queue', () => {
  assert.equal(detectQueue(spansOf([100, 300, 900], Infinity)), undefined);
  assert.equal(detectQueue(spansOf([300, 300], 1)), undefined);
  assert.equal(detectQueue(spansOf([2, 2, 2, 2], 1)), undefined);
});

test('a server that runs everything at once is taken for a queue in under 1% of batches', () => {
  const lengths = fc.array(fc.noBias(fc.integer({ min: 100, max: 2000 })), { minLength: 3, maxLength: 10 });
  const batches = fc.sample(fc.noBias(fc.tuple(lengths, fc.constantFrom(0, 290))), { seed: 9, numRuns: 5000 });
  const mistaken = batches.filter(([times, gap]) => detectQueue(spansOf(times, Infinity, gap)));
  assert.ok(mistaken.length < 50, `${mistaken.length} of 5000`);
});

test("a resend keeps one call's distance from the last sending, and waits out a backlog that would time it out", () => {
  const served = { start: 0, end: 350, hasSucceeded: true };
  const refused = { start: 290, end: 291 };
  assert.equal(pauseBeforeResend(refused, [served, refused], 350), 290);
  assert.equal(pauseBeforeResend(refused, [refused], 291), 0);

  const timedOut = { start: 0, end: 60_000 };
  const burstOf = (calls) => [{ ...served, end: 15_000 }, ...Array(calls - 1).fill(timedOut)];
  assert.equal(pauseBeforeResend(timedOut, burstOf(6), 60_000), 0);
  assert.equal(pauseBeforeResend(timedOut, burstOf(10), 60_000), 57_000);
});
