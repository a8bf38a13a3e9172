import assert from 'node:assert/strict';
import { test } from 'node:test';
import { source } from '../support/source.js';

const { resolveName } = await source('lib/rules/names.ts');
const names = ['read', 'mcp__my-files__read', 'mcp__my-files__read_text', 'mcp__a__get-sum', 'mcp__b__get_sum'];
const resolve = (written) => resolveName([...names, 'mcp__a__find', 'mcp__b__find'], written);

test('a full name wins over a short one, and a short one over a re-spelling', () => {
  assert.deepEqual(['read', 'functions.read', 'get-sum', 'get_sum'].map(resolve), ['read', 'read', ...names.slice(3)]);
});

test('a re-spelt name resolves when one tool fits', () => {
  const spellings = [
    'Read-Text',
    'ReadText',
    'functions.read_text',
    'mcp__my_files__read_text',
    'my-files.read_text',
    ' read_text',
  ];
  for (const written of spellings) assert.equal(resolve(written), 'mcp__my-files__read_text', written);
});

test('a name that fits several tools, or only resembles one, resolves to nothing', () => {
  for (const written of ['find', 'GET_SUM', 'READ', 'text', 'read_txt', 'mcp__c__read_text', ''])
    assert.equal(resolve(written), undefined, written);
});
