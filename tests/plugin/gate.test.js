import assert from 'node:assert/strict';
import { test } from 'node:test';
import { source } from '../support/source.js';

const { describeGate } = await source('lib/plugin/features/gate/description.ts');
const { chooseVisible, fade } = await source('lib/plugin/features/gate/usage.ts');
const { groupTools } = await source('mod.ts');
const use = (name, score, visible = false, characters = 2500) => ({ name, score, visible, characters });
const visible = (uses) => uses.flatMap((entry) => (entry.visible ? entry.name : []));

test('a huge group falls back to a count, and the others keep their names', () => {
  const huge = Array.from({ length: 3000 }, (_, number) => ({ name: `mcp__huge__tool_${number}` }));
  const groups = groupTools([...huge, { name: 'mcp__small__b' }, { name: 'mcp__small__a' }]);
  const state = { parked: ['small', 'huge'], kept: [] };
  assert.deepEqual(
    describeGate(state, groups, new Set(['b']), true)
      .split('\n')
      .slice(1),
    ['huge (3000 tools)', 'small: a mcp__small__b'],
  );
  assert.doesNotMatch(describeGate(state, groups, new Set(), false), /directly/);
});

test('one stray call shows nothing, and the most used fill the budget', () => {
  assert.deepEqual(visible(chooseVisible([use('once', 1), use('c', 3), use('a', 9), use('b', 5)])), ['a', 'b']);
});

test('a visible tool gives way only to one used twice as much', () => {
  const holders = [use('a', 3, true), use('b', 4, true)];
  assert.deepEqual(visible(chooseVisible([...holders, use('c', 5)])), ['b', 'a']);
  assert.deepEqual(visible(chooseVisible([...holders, use('c', 7)])), ['b', 'c']);
});

test('an unused tool stays for many sessions, then fades and is forgotten', () => {
  const after = (sessions) => Array.from({ length: sessions }).reduce(fade, [use('a', 3, true)]);
  assert.deepEqual([visible(after(15)), visible(after(20)), after(40)], [['a'], [], []]);
});
