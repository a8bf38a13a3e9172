import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { source } from '../support/source.js';

const { planBatch } = await source('lib/rules/batch-plan.ts');
const { clashes } = await source('mod.ts');

const CALLS = {
  read: (path) => ({ effect: { kind: 'read', paths: [path] }, parallelInStock: true }),
  edit: (path) => ({ effect: { kind: 'write', paths: [path] }, parallelInStock: false }),
  grep: () => ({ effect: { kind: 'read' }, parallelInStock: false }),
  bash: () => ({ effect: { kind: 'exclusive' }, parallelInStock: false }),
  subagent: () => ({ effect: { kind: 'exclusive' }, parallelInStock: true }),
};

/** The groups that the stock loop would run together. */
function groupsOf(labels, plan = planBatch) {
  const calls = labels.map((label) => ({ label, ...CALLS[label.split(':')[0]](label.split(':')[1]) }));
  const widened = plan(calls);
  const isParallel = (call) => call && (call.parallelInStock || widened.has(call));
  const groups = [];
  for (const [index, call] of calls.entries()) {
    if (isParallel(call) && isParallel(calls[index - 1])) groups.at(-1).push({ ...call, index });
    else groups.push([{ ...call, index }]);
  }
  return groups;
}

test('what does not clash overlaps, and what does keeps its order', () => {
  const plans = [
    'edit:a edit:b edit:c | grep',
    'grep grep read:a | edit:a | read:a grep',
    'edit:a edit:b | edit:c | read:c',
    'subagent | grep | grep grep',
    'grep | bash | grep',
  ];
  for (const plan of plans) {
    const groups = groupsOf(plan.split(/[ |]+/)).map((group) => group.map(({ label }) => label).join(' '));
    assert.equal(groups.join(' | '), plan);
  }
});

test('calls that clash share a group only if they do in stock', () => {
  const label = fc
    .tuple(fc.constantFrom(...Object.keys(CALLS)), fc.constantFrom('a', 'b', 'c', 'a/d'))
    .map((parts) => parts.join(':'));
  const clashingPairs = (groups) =>
    groups.flatMap((group) =>
      group.flatMap((a) =>
        group.filter((b) => a.index < b.index && clashes(a.effect, b.effect)).map((b) => [a.index, b.index]),
      ),
    );
  const property = fc.property(fc.array(label, { maxLength: 14, size: 'max' }), (labels) => {
    assert.deepEqual(clashingPairs(groupsOf(labels)), clashingPairs(groupsOf(labels, () => new Set())));
  });
  fc.assert(property, { seed: 4, numRuns: 3000 });
});
