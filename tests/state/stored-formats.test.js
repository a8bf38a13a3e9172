// Files as format version 1 wrote them. Every later release must open these unchanged, or migrate them.
import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { scratch } from '../support/scratch.js';
import { source } from '../support/source.js';

process.env.DSH_HOME = scratch();
/** The hash of "abc", which stands for a session id and a workspace here. */
const HASH = 'ba7816bf8f01cfea414140de5dae2223';

function stored(name, data) {
  const path = join(process.env.DSH_HOME, 'slipstream', name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, JSON.stringify({ version: 1, data }));
  return data;
}

test('grants, and the fingerprint that they were made with', async () => {
  const { readGrants } = await source('lib/state/grants.ts');
  const { fingerprintOf } = await source('lib/plugin/runtime/hints.ts');
  const definition = 'dd3d7816de61db80e998c6d5f49e8091';
  const grants = stored('trust.json', [
    { server: 's', identity: HASH, tool: 'mcp__s__get', definition, hinted: true, guess: false },
  ]);
  assert.deepEqual(readGrants(assert.fail), grants);
  assert.equal(fingerprintOf('Reads', { type: 'object', properties: {} }), definition);
});

test("a session's gate", async () => {
  const { createLayoutStore } = await source('lib/plugin/features/gate/layout.ts');
  const layout = stored(`gate-sessions/${HASH}.json`, {
    known: ['a', 'b'],
    parked: ['a'],
    kept: ['mcp__a__x'],
    description: 'a: y',
  });
  assert.deepEqual(createLayoutStore(assert.fail).load('abc'), layout);
});

test("a workspace's tool use", async () => {
  const { installUsage } = await source('lib/plugin/features/gate/usage.ts');
  stored(`gate-usage/${HASH}.json`, [{ name: 'mcp__a__x', score: 3, characters: 400, visible: true }]);
  const feature = { ctx: { logger: { warn: assert.fail } }, on() {}, onSession() {}, onStop() {} };
  const usage = installUsage(feature, { parked: 'auto', groups: {} }, () => undefined);
  assert.deepEqual(usage.popular({ session: { header: { cwd: 'abc' } } }), ['mcp__a__x']);
});

test('latencies', async () => {
  const { createLatencies } = await source('lib/plugin/features/prefetch/guess-limits.ts');
  stored('latency.json', { slow: 900, fast: 5 });
  assert.deepEqual(['slow', 'fast', 'unmeasured'].filter(createLatencies(100, assert.fail).isSlow), ['slow']);
});

test('what was untrusted, and what servers were heard to declare', async () => {
  const { readUntrusted } = await source('lib/state/grants.ts');
  const { HINTS_FORMAT, hintsPath } = await source('lib/state/hints.ts');
  const { readState } = await source('lib/state/files.ts');
  const untrusted = stored('untrusted.json', [{ server: 'a' }, { server: 'b', tool: 'mcp__b__get' }]);
  const tools = [{ name: 'get', readOnly: true, definition: HASH }, { name: 'put', readOnly: false }, { name: 'echo' }];
  const hints = stored('hints.json', [{ identity: HASH, tools }]);
  assert.deepEqual([readUntrusted(assert.fail), readState(hintsPath(), HINTS_FORMAT, assert.fail)], [untrusted, hints]);
});
