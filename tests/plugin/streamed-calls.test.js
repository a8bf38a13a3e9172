import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { source } from '../support/source.js';

const { watchCalls } = await source('lib/plugin/features/run-ahead/streamed-calls.ts');
const delta = (index, argumentsDelta) => ({
  type: 'tool-call-delta',
  index,
  id: `id${index}`,
  name: 'get',
  argumentsDelta,
});

test('a call is reported at its last character, whatever its strings hold', () => {
  const value = fc.oneof(fc.jsonValue(), fc.string({ unit: fc.constantFrom('{', '}', '"', '\\', '[') }));
  const property = fc.property(fc.dictionary(fc.string(), value), (args) => {
    const json = JSON.stringify(args);
    const reports = [];
    let sent = 0;
    const feed = watchCalls((call) => reports.push([sent, JSON.stringify(call.arguments)]));
    while (sent < json.length) feed(delta(0, json[sent++]));
    assert.deepEqual(reports, [[json.length, json]]);
  });
  fc.assert(property, { seed: 5, numRuns: 300 });
});

test('a call waits for an unfinished one before it, and each is reported once', () => {
  const reported = [];
  const feed = watchCalls((call) => reported.push(call.callId));
  feed(delta(0, ''));
  feed(delta(1, '{}'));
  assert.deepEqual(reported, []);
  for (const index of [0, 1])
    feed({ type: 'block-end', index, block: { type: 'tool-call', id: `id${index}`, name: 'get', arguments: '' } });
  assert.deepEqual(reported, ['id0', 'id1']);
});
