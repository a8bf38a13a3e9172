import assert from 'node:assert/strict';
import { test } from 'node:test';
import toolkit from './subject.js';

const state = { parked: [], kept: [] };
const groups = new Map([['git', []]]);
const read = { kind: 'read' };

for (const [name, args, message] of [
  ['matchTools', ['a_*'], "match tools: patterns must be a list, received 'a_*'"],
  ['groupTools', [[], { a: 'a_*' }], "match tools: patterns must be a list, received 'a_*'"],
  ['moveGroups', [state, groups, 'Park'], "move groups: action must be park or mount, received 'Park'"],
  ['moveGroups', [state, groups, 'park', 'git'], "park: groups must be a list, received 'git'"],
  ['searchTools', [{ tools: [] }, 'a'], 'search: tools must be a list, received { tools: [] }'],
  ['searchTools', [[]], 'search: query must be a string, received undefined'],
  ['searchTools', [[], 'a', -1], 'search: limit must be at least 0, received -1'],
  ['createGate', [[]], 'create a gate: servers must be an object, received []'],
  ['createGate', [{ git: { tools: [] } }], 'create a gate: git must be a list, received { tools: [] }'],
  ['clashes', [read, { kind: 'raed' }], "schedule: kind must be read or write or exclusive, received 'raed'"],
  ['clashes', [read, { kind: 'write', paths: 'a' }], "schedule: paths must be a list, received 'a'"],
  ['createCallRunner', [{ run() {} }], 'schedule: effectOf must be a function, received undefined'],
  ['createCallRunner', [{ effectOf() {} }], 'schedule: run must be a function, received undefined'],
  ['parseDsml', ['', { tools: 'read' }], "parse DSML: tools must be a list, received 'read'"],
  ['parseDsml', [null, { tools: [] }], 'parse DSML: text must be a string, received null'],
  ['createGate', [null], 'create a gate: servers must be an object, received null'],
  ['spawnBridge', [{ command: 'node', initTimeoutMs: NaN }], 'spawn: initTimeoutMs must be at least 1, received NaN'],
  ['spawnBridge', [{ command: 'node', callTimeoutMs: 0 }], 'spawn: callTimeoutMs must be at least 1, received 0'],
]) {
  test(`${name}: Cannot ${message}`, () => {
    // Runtimes differ in how they quote a string.
    assert.throws(
      () => toolkit[name](...args),
      (error) => error.message.replaceAll('"', "'") === `Cannot ${message}`,
    );
  });
}
