import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { source } from '../support/source.js';

const { savingsOf } = await source('lib/plugin/features/metrics/savings.ts');

/** Each call is `[start, end, more]`, and the response ends at `batchStart`. */
function savings(calls, { batchStart = 0, widened = calls.keys(), guessed } = {}) {
  const runs = calls.map(([start, end, more], callId) => ({ callId, name: 'mcp__lab__get', start, end, ...more }));
  const all = savingsOf({ runs, widened: new Set(widened) }, batchStart, guessed);
  return Object.fromEntries(
    Object.entries(all).flatMap(([key, ms]) => (Math.round(ms) ? [[key, Math.round(ms)]] : [])),
  );
}

/** What a server with this many workers makes of calls that are sent `gapMs` apart. */
function served(durations, workers, gapMs = 0) {
  const freeAt = Array(workers).fill(0);
  return durations.map((ms, index) => {
    freeAt.sort((a, b) => a - b);
    freeAt[0] = Math.max(freeAt[0], index * gapMs) + ms;
    return [index * gapMs, freeAt[0]];
  });
}

test('overlap is credited only for calls that stock would have run alone', () => {
  const calls = served([300, 300, 200], 3);
  assert.deepEqual(savings(calls), { overlapMs: 500 });
  assert.deepEqual(savings(calls, { widened: [] }), {});
  assert.deepEqual(savings(served([100, 100], 1, 100)), {});
});

test('time before the batch is credited to early starts, and only once for calls that stock overlaps', () => {
  assert.deepEqual(savings(served([100, 110], 2, 40), { batchStart: 120 }), { earlyStartMs: 180 });
  assert.deepEqual(savings(served([80, 80], 2, 10), { batchStart: 100, widened: [] }), { earlyStartMs: 80 });
});

test('the earliest run of a tool whose guess hit is credited to guesses', () => {
  const calls = served([300, 300], 2, 900).reverse();
  const guessed = ['mcp__lab__get'];
  assert.deepEqual(savings(calls, { batchStart: 1000, guessed }), { guessMs: 300, earlyStartMs: 100 });
});

test('a server that queues saves only what it did before the response ended', () => {
  for (const durations of [[500, 500], Array(6).fill(15_000), [500, 820, 660, 900], [900, 100, 200, 500]]) {
    assert.deepEqual(savings(served(durations, 1)), {});
    assert.deepEqual(savings(served(durations, 1, 50), { batchStart: 400 }), { earlyStartMs: 400 });
  }
  assert.deepEqual(savings(served(Array(6).fill(500), 2)), { overlapMs: 1500 });
});

test('calls to different servers are never taken for one queue', () => {
  assert.deepEqual(
    savings([
      [0, 500],
      [0, 1000, { name: 'mcp__other__get' }],
    ]),
    { overlapMs: 500 },
  );
});

test('time around calls that were each sent once is no rerun, and is not credited either', () => {
  const brief = [0, 40, { aloneMs: 10 }];
  assert.deepEqual(savings([brief, brief]), {});
});

test('a call that was sent twice is a cost, and one that never ended saves nothing', () => {
  assert.deepEqual(
    savings([
      [0, 300],
      [0, 700, { aloneMs: 300, wasResent: true }],
    ]),
    { rerunsMs: 100 },
  );
  assert.deepEqual(
    savings([
      [0, 200],
      [200, 500, { callId: 0 }],
    ]),
    { rerunsMs: 200 },
  );
  assert.deepEqual(
    savings([
      [0, 300],
      [0, undefined],
    ]),
    {},
  );
});

test('over many batches, the estimate is close to the truth whether or not the server queues', () => {
  const batch = fc.record({
    durations: fc.array(fc.noBias(fc.integer({ min: 400, max: 900 })), { minLength: 2, maxLength: 8 }),
    gapMs: fc.constantFrom(0, 300),
  });
  for (const workers of [1, 2, 8]) {
    const sums = { claimed: 0, real: 0 };
    for (const { durations, gapMs } of fc.sample(batch, { seed: 1, numRuns: 500 })) {
      const calls = served(durations, workers, gapMs);
      const batchStart = gapMs * (calls.length - 1);
      const work = durations.reduce((a, b) => a + b);
      const { overlapMs = 0, earlyStartMs = 0, rerunsMs = 0 } = savings(calls, { batchStart });
      sums.claimed += overlapMs + earlyStartMs - rerunsMs;
      sums.real += batchStart + work - Math.max(...calls.map(([, end]) => end));
    }
    assert.ok(Math.abs(sums.claimed / sums.real - 1) < 0.15, `${workers} workers: ${JSON.stringify(sums)}`);
  }
});
