import assert from 'node:assert/strict';
import { test } from 'node:test';
import { source } from '../support/source.js';

const { signatureOf } = await source('lib/rules/signature.ts');
const { unknownKeys } = await source('lib/rules/unknown-keys.ts');
const [string, number, boolean] = ['string', 'integer', 'boolean'].map((type) => ({ type }));

test('a signature marks what is optional, and only the types that the name does not give away', () => {
  const plain = { owner: string, issue_number: number, perPage: number, includeBody: boolean };
  assert.equal(
    signatureOf({ properties: plain, required: ['owner', 'issue_number'] }),
    '(owner, issue_number, perPage?, includeBody?)',
  );
  const surprising = {
    id: number,
    page: string,
    labels: { type: 'array', items: string },
    state: { enum: ['open', 'closed'] },
    sort: { enum: ['created', 'updated', 'comments'] },
    since: { anyOf: [number, { type: 'null' }] },
    'a\nb': true,
  };
  assert.equal(
    signatureOf({ properties: surprising }),
    '(id?:number, page?:string, labels?:string[], state?:open|closed, sort?:enum, since?:number, "a\\nb"?:any)',
  );
  assert.equal(signatureOf({ type: 'object' }), '()');
});

test('unknown keys are found at any depth, unless the schema allows them', () => {
  const filter = { properties: { state: string } };
  const schema = { properties: { filter, sorts: { items: filter }, free: { properties: {} } } };
  const args = { filter: { status: 1 }, sorts: [{ by: 1 }, { by: 2 }], free: { any: 1 }, toString: 1 };
  assert.deepEqual(unknownKeys(schema, args), ['filter.status', 'sorts.by', 'toString']);
  assert.deepEqual(unknownKeys({ properties: {} }, { a: 1 }), ['a']);
  for (const open of [{}, { ...filter, additionalProperties: true }, { ...filter, allOf: [] }])
    assert.deepEqual(unknownKeys(open, { a: 1 }), []);
});
