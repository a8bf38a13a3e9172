import assert from 'node:assert/strict';
import { test } from 'node:test';
import { source } from '../support/source.js';

const { createFeatures } = await source('lib/plugin/runtime/feature.ts');
const { holdChange } = await source('lib/plugin/host/definitions.ts');

test('a feature whose host method is missing is not installed, and says why', () => {
  const features = createFeatures({ tools: {} });
  features.add('gate', {}, ['tools.restrict'], () => assert.fail('installed'));
  assert.equal(features.states.get('gate'), 'this dsh has no tools.restrict');
});

test('an override lasts until its last holder lets go, and leaves no trace', () => {
  const change = { key: 'isConcurrencySafe', replace: () => () => true };
  const override = (target) => holdChange(target, change);
  const definition = { name: 'a' };
  const [first, second] = [override(definition), override(definition)];
  first();
  first();
  assert.ok(definition.isConcurrencySafe());
  second();
  assert.deepEqual(definition, { name: 'a' });
  assert.equal(override(Object.freeze({ name: 'b' })), undefined);
});
