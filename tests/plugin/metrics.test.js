import assert from 'node:assert/strict';
import { test } from 'node:test';
import { source } from '../support/source.js';

const { hiddenTime } = await source('lib/plugin/features/metrics/index.ts');
const hidden = (widened, ...spans) =>
  Object.values(
    hiddenTime(
      spans.map(([start, end], id) => ({ callId: id, start, end })),
      new Set(widened),
      100,
    ),
  );

test('overlap is credited only for calls that stock would have run alone', () => {
  assert.deepEqual(hidden([0, 1, 2], [100, 400], [100, 400], [100, 300]), [500, 0]);
  assert.deepEqual(hidden([], [100, 400], [100, 400]), [0, 0]);
  assert.deepEqual(hidden([0, 1], [100, 200], [200, 300]), [0, 0]);
});

test('time before the batch is credited to run-ahead, and only once for calls that stock overlaps', () => {
  assert.deepEqual(hidden([0, 1], [0, 50], [40, 160]), [0, 110]);
  assert.deepEqual(hidden([], [0, 80], [10, 90]), [0, 80]);
});
