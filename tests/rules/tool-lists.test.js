import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { source } from '../support/source.js';

const { listRequestIn, readListAnswer } = await source('lib/rules/tool-lists.ts');
const tools = [{ name: 'get', description: '读取\u2028一行' }];
const answer = { jsonrpc: '2.0', id: 7, result: { tools } };
const decoys = [
  { id: 6, result: { tools: [{ name: 'from_a_call' }] } },
  { id: 7, method: 'ping' },
].map((message) => JSON.stringify(message));

function answersTo(framing, text, { size = text.length, isFirstPage = true, earlier = [] } = {}) {
  const answers = [];
  const read = readListAnswer({ id: 7, isFirstPage }, framing, earlier, (heard) => answers.push(heard));
  const bytes = Buffer.from(text);
  for (let start = 0; start < bytes.length; start += size) read(bytes.subarray(start, start + size));
  read();
  return answers;
}

test('only a request for the list counts as one', () => {
  const request = (method, params) => listRequestIn(`${JSON.stringify({ id: 1, method, params })}\n`);
  assert.deepEqual(request('tools/list'), { id: 1, isFirstPage: true });
  assert.deepEqual(request('tools/list', { cursor: '' }), { id: 1, isFirstPage: false });
  assert.equal(request('tools/call', { arguments: { method: 'tools/list' } }), undefined);
});

test('the answer is found among other messages in each framing, however the bytes are cut', () => {
  const pretty = JSON.stringify(answer, null, 1);
  const streams = {
    lines: ['tail of a line"}', ...decoys, JSON.stringify(answer), JSON.stringify(answer), ''].join('\r\n'),
    events: `: hello\n\n${decoys.map((text) => `data: ${text}\n\n`).join('')}id: 1\r\n${pretty.replace(/^(?= |[{}])/gm, 'data: ').replaceAll('\n', '\r\n')}\r\n\r\n`,
    body: `\uFEFF[${decoys[0]},\n${pretty}]`,
  };
  const property = fc.property(
    fc.constantFrom(...Object.keys(streams)),
    fc.integer({ min: 1, max: 200 }),
    (framing, size) => assert.deepEqual(answersTo(framing, streams[framing], { size }), [{ kind: 'whole', tools }]),
  );
  fc.assert(property, { seed: 11 });
});

test('pages are joined, and a first page starts afresh', () => {
  const earlier = [{ name: 'first' }];
  const page = JSON.stringify({ id: 7, result: { tools, nextCursor: 'more' } });
  assert.deepEqual(answersTo('body', page, { earlier }), [{ kind: 'partial', tools }]);
  assert.deepEqual(answersTo('body', JSON.stringify(answer), { earlier, isFirstPage: false }), [
    { kind: 'whole', tools: [...earlier, ...tools] },
  ]);
});

test('an error or a malformed list gives no tools', () => {
  for (const rest of [{ error: { code: 1 } }, { result: null }, { result: { tools: [null] } }]) {
    assert.deepEqual(answersTo('body', JSON.stringify({ id: 7, ...rest })), [{ kind: 'failed', tools: [] }]);
  }
});
