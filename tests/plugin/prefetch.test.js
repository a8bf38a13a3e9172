import assert from 'node:assert/strict';
import { test } from 'node:test';
import { source } from '../support/source.js';

const { createRests } = await source('lib/plugin/features/prefetch/guess-limits.ts');
const repeat = (times, action) => Array.from({ length: times }).forEach(action);

test('twelve misses or three failures in a row rest a tool, and a hit clears the count', () => {
  const rests = createRests();
  repeat(11, () => rests.miss('lucky', false));
  rests.hit('lucky');
  repeat(11, () => rests.miss('lucky', false));
  repeat(12, () => rests.miss('wrong', false));
  repeat(3, () => rests.miss('broken', true));
  assert.deepEqual(rests.resting(), ['wrong', 'broken']);
});

test('a rest ends, and the next is twice as long', () => {
  const rests = createRests();
  const lengths = [0, 1].map(() => {
    while (!rests.isResting('a')) rests.miss('a', false);
    let steps = 0;
    for (; rests.isResting('a'); steps++) rests.nextStep();
    return steps;
  });
  assert.deepEqual(lengths, [20, 40]);
});
