import assert from 'node:assert/strict';
import { test } from 'node:test';
import { source } from '../support/source.js';

const { parseConfig } = await source('lib/plugin/config.ts');

test('no config and empty sections mean the defaults', () => {
  const defaults = parseConfig(undefined);
  assert.deepEqual(parseConfig({ readOnly: null, loop: null, gate: {}, prefetch: true }), defaults);
  assert.deepEqual(
    [defaults.loop.maxParallelToolCalls, defaults.loop.dsml, defaults.gate.parked, defaults.prefetch.mode],
    [10, 'safe', 'auto', 'interceptor'],
  );
});

test('a lone string is a list of one, and false switches a section off', () => {
  const config = parseConfig({
    readOnly: '!grep',
    loop: false,
    gate: { parked: 'a', groups: { a: 'a_*', b: { sections: 's' } } },
  });
  assert.deepEqual(config.readOnly, ['!grep']);
  assert.equal(config.loop, undefined);
  assert.deepEqual(config.gate, {
    parked: ['a'],
    groups: { a: { tools: ['a_*'], sections: [] }, b: { tools: [], sections: ['s'] } },
  });
});

test('an empty parked list parks nothing, however it is written', () => {
  for (const parked of [[], null, '']) assert.deepEqual(parseConfig({ gate: { parked } }).gate.parked, []);
});

test('a mistake is reported with its path, the rule and the value', () => {
  const mistakes = [
    [
      { loop: { maxParallelToolCalls: 0 } },
      'config.loop.maxParallelToolCalls must be a whole number from 1 to 1000, received 0',
    ],
    [{ loop: { dsml: 'off' } }, 'config.loop.dsml must be safe or all or false, received "off"'],
    [{ loop: { enableStreamingTools: 'no' } }, 'config.loop.enableStreamingTools must be true or false, received "no"'],
    [{ readOnly: ['a', 'mcp__*__get'] }, /^config\.readOnly\[1\] must be a tool name.*received "mcp__\*__get"/],
    [{ readOnly: 'a, b' }, /^config\.readOnly must be a tool name/],
    [{ readonly: [] }, /^config\.readonly is not a known key \(nearest: readOnly,/],
    [{ gate: [] }, 'config.gate must be a mapping or false, received []'],
    [{ prefetch: { sidecar: { args: [] } } }, /^config\.prefetch\.sidecar\.command must be a program/],
  ];
  for (const [row, message] of mistakes) assert.throws(() => parseConfig(row), { message });
});

test('a wrong environment is reported without its value', () => {
  for (const env of [{ PIN: 123456 }, 'PIN=123456']) {
    assert.throws(
      () => parseConfig({ prefetch: { upstream: { command: 'x', env } } }),
      ({ message }) => message.includes('upstream.env') && !message.includes('123456'),
    );
  }
});
