import assert from 'node:assert/strict';
import { test } from 'node:test';
import { source } from '../support/source.js';

const { guessableBy } = await source('lib/rules/guessable.ts');

const TOOLS = [
  { name: 'get_order' },
  { name: 'get_or_create_cart' },
  { name: 'get_ticket', annotations: { readOnlyHint: false } },
  { name: 'weather', annotations: { readOnlyHint: true } },
  { name: 'exchange_items' },
];
const allowedBy = (...patterns) => TOOLS.filter(guessableBy(patterns)).map(({ name }) => name);

test('a lone * needs a sign of reading, and none of writing', () => {
  assert.deepEqual(allowedBy('*'), ['get_order', 'weather']);
  assert.deepEqual(allowedBy('*', '!weather'), ['get_order']);
});

test('a prefix passes over tools that show a sign of writing', () => {
  assert.deepEqual(allowedBy('get_*'), ['get_order']);
});

test("an exact name is taken at the user's word", () => {
  assert.deepEqual(allowedBy('get_ticket'), ['get_ticket']);
});
