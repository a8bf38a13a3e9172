// Newer dsh cannot be installed beside the tests, so its branches are checked against the shapes in its source.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { source } from '../support/source.js';

const host = await source('lib/plugin/host/versions.ts');
const { notice } = await source('lib/plugin/host/messages.ts');
const { otherPolicy } = await source('lib/plugin/runtime/other-policy.ts');
const agent = { id: 'a' };
const guards = (isEmpty) => ({
  global: { guards: { isEmpty: () => true } },
  chainLayers: () => [{ guards: { isEmpty: () => isEmpty } }],
});
const listening = (...names) => ({
  _hooks: { 'tools/pre-execute': names.map((name) => ({ ctx: { fiber: { name } } })) },
});

test('a call goes to the host singly, or as a batch of one raw call', async () => {
  const call = { callId: 'c', name: 'get', arguments: { a: 1 }, agent, signal: 'signal' };
  assert.equal(await host.executeTool({ tools: { execute: async (input) => input } }, call), call);
  for (const marker of ['setExecutor', 'setRoot']) {
    const tools = { [marker]() {}, execute: async (batch) => ({ results: [{ callId: 'c', result: batch }] }) };
    const calls = [{ type: 'tool-call', id: 'c', name: 'get', arguments: '{"a":1}' }];
    assert.deepEqual(await host.executeTool({ tools }, call), { calls, agent, signal: 'signal' });
    assert.equal(host.allowsDirectParkedCalls({ tools }), false);
  }
  assert.equal(host.allowsDirectParkedCalls({ tools: {} }), true);
});

test('tools are listed by schemas or getAll, and found behind Code Mode', () => {
  const schema = { name: 'a', description: '', parameters: {} };
  for (const method of ['schemas', 'getAll']) {
    assert.deepEqual(host.listTools({ tools: { [method]: () => [{ ...schema, execute() {} }] } }, agent), [schema]);
  }
  assert.equal(host.definitionOf({ tools: { get() {}, registered: () => schema } }, 'a', agent), schema);
});

test('a missing method is named, and either of two will do', () => {
  const ctx = { tools: { get() {}, getAll() {} }, agents: { get() {} } };
  assert.equal(host.missingApi(ctx, host.NEEDS.core), undefined);
  assert.equal(host.missingApi(ctx, host.NEEDS.gate), 'tools.restrict');
});

test('guards are found in either place', () => {
  assert.equal(host.hasGuards({ tools: { layers: guards(false) } }, agent), true);
  assert.equal(host.hasGuards({ tools: { guards: guards(true), layers: { global: {} } } }, agent), false);
  assert.equal(host.hasGuards({ tools: { layers: { global: {} } } }, agent), undefined);
});

test('policy: stock listeners are none, and what we cannot see counts', () => {
  const tools = { guards: guards(true) };
  assert.equal(otherPolicy({ tools, events: listening('tool-jobs', 'workspace-changes') }, agent), undefined);
  assert.equal(otherPolicy({ tools, events: { _hooks: {} } }, agent), undefined);
  assert.match(otherPolicy({ tools }, agent).owners[0], /this dsh hides/);
  assert.deepEqual(otherPolicy({ tools, events: listening('experimental-auto-review') }, agent), {
    owners: ['experimental-auto-review'],
    listedOnly: true,
    allowsEarlyStarts: false,
  });
  const registry = { values: () => [{ name: 'hooks-codex', fibers: [{}] }] };
  assert.deepEqual(otherPolicy({ tools, events: listening(), registry }, agent), {
    owners: ['hooks-codex'],
    listedOnly: true,
    allowsEarlyStarts: true,
  });
});

test("a plugin's resolved config is preferred to its raw one", () => {
  const fibers = [{ config: { a: 'raw' }, effectiveConfig: { a: 'resolved' } }, { config: { a: 'only' } }];
  const found = host.runningPlugins({ registry: { values: () => [{ name: 'x', fibers }, { fibers }] } }, /x/);
  assert.deepEqual(
    found.map(({ config }) => config.a),
    ['resolved', 'only'],
  );
});

test("a session's folder and seed are read in either form", () => {
  const session = { header: { cwd: '/first' } };
  assert.equal(host.workingDirectory({ get() {} }, session), '/first');
  assert.equal(host.workingDirectory({ get: () => ({ get: () => '/moved' }) }, session), '/moved');
  const headers = [{ seedLength: 3 }, { isSeeded: true }, { isSeeded: false }, {}];
  assert.deepEqual(
    headers.map((header) => host.startsWithParentHistory({ header })),
    [true, true, false, false],
  );
});

test('our messages carry our own source kind', () => {
  assert.equal(notice('summary', 'text').source.kind, 'dsh-slipstream');
});
