import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { source } from '../support/source.js';

const { lastingPrefix } = await source('lib/rules/request-prefix.ts');
const bodyOf = (messages, key = 'messages') => JSON.stringify({ model: 'm', [key]: messages, stream: true, tools: [] });

test('the prefix is all of the history, and the next request starts with it', () => {
  const text = fc.oneof(fc.string({ unit: 'binary' }), fc.constantFrom('"messages":[', ']}', '"cache_control"'));
  const history = fc.array(fc.record({ role: fc.constant('user'), content: text }), { minLength: 1 });
  const property = fc.property(history, history, fc.constantFrom('messages', 'input'), (earlier, later, key) => {
    const prefix = lastingPrefix(bodyOf(earlier, key));
    assert.equal(`${prefix}],"stream":true,"tools":[]}`, bodyOf(earlier, key));
    assert.ok(bodyOf([...earlier, ...later], key).startsWith(prefix));
  });
  fc.assert(property, { seed: 13 });
});

test('a newest message with a cache mark is left out, since the next request has it unmarked', () => {
  const marked = (content) => ({ content, cache_control: { type: 'ephemeral' } });
  assert.equal(lastingPrefix(bodyOf([{ content: 'a' }, marked('b')])), '{"model":"m","messages":[{"content":"a"}');
});

test('a body that is laid out in another way has no prefix', () => {
  for (const body of ['[]', '{"contents":[]}', '{"input":"text"}', '{ "messages": [1] }']) {
    assert.equal(lastingPrefix(body), undefined);
  }
});
