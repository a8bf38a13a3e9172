import assert from 'node:assert/strict';
import { test } from 'node:test';
import { source } from '../../support/source.js';

const { mendArguments } = await source('lib/rules/repairs/arguments.ts');
const { isOnlyUntidy } = await source('lib/rules/repairs/broken-json.ts');
const { isOnlyWaiting } = await source('lib/rules/repairs/waits.ts');

const [string, integer] = [{ type: 'string' }, { type: 'integer' }];
const properties = {
  path: string,
  note: string,
  limit: integer,
  deep: { type: 'boolean' },
  tags: { type: 'array', items: string },
  rows: { type: 'array', items: { type: 'object', properties: { n: integer } } },
  either: { anyOf: [string, integer] },
  clearable: { anyOf: [integer, { type: 'null' }] },
  linked: { $ref: '#/$defs/other' },
  sandbox_permissions: string,
  approved: { type: 'boolean' },
};
const tool = { name: 'find', parameters: { type: 'object', properties, required: ['path'] } };
const path = 'a';

test('arguments with one reading are mended', () => {
  for (const [written, mended] of [
    [{ arguments: { arguments: { path } } }, { path }],
    [{ name: 'find', parameters: '{"path":"a"}' }, { path }],
    [
      { find: { path }, limit: 1 },
      { path, limit: 1 },
    ],
    [[{ path }], { path }],
    [
      { path, limit: ' 5 ', deep: 'True', note: null },
      { path, limit: 5, deep: true },
    ],
    [
      { path, tags: '["1"]', rows: [{ n: '2' }] },
      { path, tags: ['1'], rows: [{ n: 2 }] },
    ],
    [
      { path, tags: 'one tag' },
      { path, tags: ['one tag'] },
    ],
    [
      { path: '[1]', note: 'null', clearable: '3', limit: 'null' },
      { path: '[1]', note: 'null', clearable: 3 },
    ],
  ])
    assert.deepEqual(mendArguments(tool, written), mended);
});

test('right, doubtful and unmendable arguments are left alone, and so is anything about permissions', () => {
  for (const written of [
    { path: '{"path":"b"}', either: '5', clearable: null, linked: '5', unknown: null },
    { path, arguments: { path: 'b' } },
    { arguments: { path, other: 1 } },
    { arguments: { limit: 1 } },
    { path: null },
    { path: 5 },
    { path, limit: '5.5' },
    { path, limit: '' },
    { path, limit: '12345678901234567890' },
    { path, rows: '[{"n":12345678901234567890}]' },
    { path, tags: 'a, b' },
    { path, tags: '["a"' },
    { path, sandbox_permissions: null },
    { path, approved: 'true' },
    { arguments: { path, sandbox_permissions: 'danger-full-access' } },
  ])
    assert.equal(mendArguments(tool, written), undefined, JSON.stringify(written));
  const takesInput = { name: 'run', parameters: { properties: { input: { type: 'object' }, path: string } } };
  assert.equal(mendArguments(takesInput, { input: { path } }), undefined);
});

test('a label is filled in for dsh’s own tools, and a description that is data never is', () => {
  const parameters = { properties: { command: string, description: string }, required: ['command', 'description'] };
  assert.equal(mendArguments({ name: 'bash', parameters }, { command: 'ls\n -l' }).description, 'ls -l');
  assert.match(mendArguments({ name: 'bash', parameters }, { command: 'x'.repeat(99) }).description, /^x{60}…$/);
  assert.equal(mendArguments({ name: 'mcp__jobs__create', parameters }, { command: 'ls' }), undefined);
});

test('JSON that is only untidy is told from JSON that would need a guess', () => {
  const untidy = ['{"a":"x\ny"}', '{"a":"\\d"}', '{"a":[1,],}', '{"a":1}}', '{"a":1}{"a":1}'];
  const broken = ['{"a":"x', '{"a":"x"', '{"a":"x\\', '{"a":"say "b" now"}', '{"a":1}{"a":2}', "{'a':1}", '}'];
  assert.deepEqual([...untidy, ...broken].filter(isOnlyUntidy), untidy);
});

test('a command only waits if it has nothing but sleeps and fixed messages, in a shell that keeps no state', () => {
  const waits = (command, parameters = { properties: { workdir: string } }) =>
    isOnlyWaiting({ name: 'bash', arguments: { command } }, parameters);
  const sleeps = ['sleep 8', ' sleep 0.5m ', 'sleep 30 && echo "done"', 'sleep 1; sleep 2;', 'Start-Sleep -Seconds 5'];
  const others = [
    'echo hi',
    'sleep 5 && rm a',
    'sleep 5; echo a > b',
    'sleep $(rm a)',
    'sleep 5 & make',
    'sleep 1\nmake',
  ];
  assert.deepEqual(
    [...sleeps, ...others].filter((command) => waits(command)),
    sleeps,
  );
  assert.equal(waits('sleep 8', { properties: {} }), false);
});
