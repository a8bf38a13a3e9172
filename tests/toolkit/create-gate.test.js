import assert from 'node:assert/strict';
import { test } from 'node:test';
import toolkit from './subject.js';

const tool = (name, description) => ({ name, description, inputSchema: { type: 'object' } });
const servers = { git: [tool('log', 'List commits'), tool('search')], my__docs: [tool('search'), tool('open')] };
const ask = (gate, args) => gate.resolve({ name: 'tool_gate', arguments: args });
const shown = (gate) => gate.tools.map(({ name }) => name);

test('all tools start parked, and tool_gate names them', () => {
  const gate = toolkit.createGate(servers);
  assert.deepEqual(shown(gate), ['tool_gate']);
  assert.match(gate.tools[0].description, /\ngit: log search\nmy__docs: search open$/);
  assert.deepEqual(JSON.parse(ask(gate, { action: 'find', query: 'commit' }).text), [
    { name: 'mcp__git__log', description: 'List commits', parameters: { type: 'object' } },
  ]);
});

test('every way to write a call gives the same call', () => {
  const gate = toolkit.createGate(servers);
  const expected = { kind: 'run', name: 'mcp__my__docs__open', arguments: { n: 1 }, server: 'my__docs', tool: 'open' };
  for (const resolution of [
    gate.resolve({ name: 'mcp__my__docs__open', arguments: { n: 1 } }),
    gate.resolve({ name: 'open', arguments: '{"n":1}' }),
    ask(gate, { action: 'call', tool: 'mcp__my__docs__open', arguments: { n: 1 } }),
    ask(gate, { tool: 'open', arguments: '{"n":1}' }),
    ask(gate, '{"tool":"open","n":1}'),
  ]) {
    assert.deepEqual(resolution, expected);
  }
});

test('mount and park change which tools are sent, and never tool_gate', () => {
  const gate = toolkit.createGate(servers);
  const before = JSON.stringify(gate.tools);
  assert.equal(ask(gate, { action: 'mount', groups: ['git'] }).text, 'Parked: my__docs');
  assert.deepEqual(shown(gate), ['tool_gate', 'mcp__git__log', 'mcp__git__search']);
  assert.deepEqual(shown(toolkit.createGate(servers, { parked: ['my__docs'] })), shown(gate));
  ask(gate, { action: 'park' });
  assert.equal(JSON.stringify(gate.tools), before);
  assert.deepEqual(ask(gate, { action: 'status' }), { kind: 'answer', text: 'Parked: my__docs,git', isError: false });
});

test("the model's mistakes are answered, not thrown", () => {
  const gate = toolkit.createGate(servers);
  for (const [args, pattern] of [
    [{ tool: 'search' }, /full name.*search/],
    [{ tool: 'constructor' }, /full name.*constructor/],
    [{ tool: 'log', arguments: '{"cut' }, /arguments must be an object/],
    [{ action: 'find' }, /query must be a string/],
    [{ action: 'mount', groups: ['gti'] }, /git or my__docs.*gti/],
    [{ action: 'open' }, /action must be/],
    ['{"cut', /query must be a string/],
  ]) {
    const { kind, isError, text } = ask(gate, args);
    assert.deepEqual([kind, isError], ['answer', true]);
    assert.match(text, pattern);
  }
});
