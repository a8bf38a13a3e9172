import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import toolkit from './subject.js';

const { createCallAssembler } = toolkit;

function assemble(...deltas) {
  const reported = [];
  const assembler = createCallAssembler((call) => reported.push(call));
  deltas.forEach(assembler.push);
  return { reported, calls: assembler.calls() };
}

test('a call is reported at its last character, whatever its strings hold', () => {
  const value = fc.oneof(fc.jsonValue(), fc.string({ unit: fc.constantFrom('{', '}', '"', '\\', '[') }));
  const property = fc.property(fc.dictionary(fc.string(), value), (args) => {
    const json = JSON.stringify(args);
    const deltas = json.split('').map((argumentsDelta) => ({ index: 0, name: 'get', argumentsDelta }));
    assert.deepEqual(assemble(...deltas.slice(0, -1)).reported, []);
    assert.deepEqual(assemble(...deltas).reported, [{ id: '', name: 'get', arguments: JSON.parse(json) }]);
  });
  fc.assert(property, { seed: 5, numRuns: 300 });
});

test('a call waits for an unfinished one before it, and the whole text replaces the pieces', () => {
  const pieces = [
    { index: 3, id: 'a', name: 'get', argumentsDelta: '{"cut' },
    { index: 4, id: 'b', name: 'get', argumentsDelta: '{}' },
  ];
  assert.deepEqual(assemble(...pieces).reported, []);
  assert.deepEqual(assemble(...pieces, { index: 3, arguments: '{"n":1}' }, { index: 4, arguments: '{}' }).reported, [
    { id: 'a', name: 'get', arguments: { n: 1 } },
    { id: 'b', name: 'get', arguments: {} },
  ]);
});

test('a call waits for its name, and empty fields on later pieces erase nothing', () => {
  const first = { index: 0, id: 'a', argumentsDelta: '{}' };
  assert.deepEqual(assemble(first).reported, []);
  const { reported, calls } = assemble(first, { index: 0, id: '', name: 'get' }, { index: 0, id: null, name: null });
  assert.deepEqual(reported, [{ id: 'a', name: 'get', arguments: {} }]);
  assert.deepEqual(calls, reported);
});
