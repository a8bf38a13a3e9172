import assert from 'node:assert/strict';
import { test } from 'node:test';
import toolkit from './subject.js';

const { userMessages, userText } = toolkit;
const message = (kind, ...content) => ({ role: 'user', source: { kind }, content });
const text = (words) => ({ type: 'text', text: words });
const event = (data, type = 'user/message') => ({ type, data });

test('only the source kind "user" counts, whatever the role', () => {
  const log = [
    { type: 'session', id: 's' },
    event(message('plugin', text('AGENTS.md'))),
    event(message('a-kind-from-the-future', text('context'))),
    event({ role: 'user', content: [text('no source')] }),
    event({ inserted: [message('user', text('queued, not yet said'))] }, 'agent/inbox/spliced'),
    event(message('user', text('one'), { type: 'image' }, text('two'))),
  ];
  assert.deepEqual(userMessages(log), ['one\ntwo']);
});

test("a subagent's prompt is not a human's", () => {
  assert.deepEqual(userMessages([{ type: 'session', origin: 'subagent' }, event(message('user', text('do it')))]), []);
});

test('malformed records are passed over', () => {
  const broken = [
    null,
    7,
    'text',
    event(null),
    event({ source: { kind: 'user' }, content: 'text' }),
    event(message('user', null)),
  ];
  assert.deepEqual(userMessages(broken), []);
  assert.equal(userText(message('user', text('live'))), 'live');
});
