// Seeded random batches must leave the model, the disk and the servers exactly as stock dsh does.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import fc from 'fast-check';
import {
  bash,
  call,
  edit,
  filesystem,
  get,
  lab,
  put,
  read,
  start,
  withPlugin,
  write,
  writeFiles,
} from '../bed/testing.js';
import { scratch } from '../support/scratch.js';

const sides = await Promise.all(
  [true, false].map(async (stock) => {
    const cwd = scratch();
    const config = { readOnly: ['mcp__lab__get*', 'mcp__fs__read_text_file'] };
    const dsh = await start(null, { stock, cwd, config, servers: { lab: lab(), fs: filesystem(cwd) } });
    if (stock) return dsh;
    // Uneven delays turn any wrong overlap into a wrong order.
    await withPlugin(undefined, dsh, 'jitter', (scope) => {
      let calls = 0;
      scope.on('tools/execute', (_exec, next) =>
        new Promise((resolve) => setTimeout(resolve, (calls++ * 7) % 23)).then(next),
      );
    });
    return dsh;
  }),
);

const path = fc.constantFrom('a.txt', 'b.txt', 'sub/c.txt', 'link.txt', 'sub/../a.txt', 'new.txt', 'alias/c.txt');
const word = fc.stringMatching(/^[a-z]{3}$/);
const key = fc.constantFrom('k', 'l');
const anyCall = fc.oneof(
  path.map(read),
  fc.tuple(path, word).map(([file, text]) => edit(file, 'END', `${text} END`)),
  fc.tuple(path, word).map(([file, text]) => write(file, `${text} END\n`)),
  fc
    .tuple(path, word)
    .map(([file, text]) =>
      call('str_replace_editor', { command: 'insert', path: `CWD/${file}`, insert_line: 0, new_str: text }),
    ),
  fc.constantFrom(undefined, 'sub', 'alias', 'b.txt').map((folder) => call('grep', { pattern: 'END', path: folder })),
  fc.constant(call('glob', { pattern: '**/*.txt' })),
  fc
    .constantFrom('cat a.txt sub/c.txt', 'ls', 'echo more >> b.txt', 'ln -sf b.txt link.txt', 'sort -o a.txt b.txt')
    .map((command) => bash(command)),
  key.map((name) => get(name)),
  fc.tuple(key, word).map(([name, value]) => put(name, value)),
  path.map((file) => call('mcp__fs__read_text_file', { path: `CWD/${file}` })),
  fc
    .tuple(path, word)
    .map(([file, text]) => call('mcp__fs__write_file', { path: `CWD/${file}`, content: `${text} END\n` })),
);

async function play(dsh, batches) {
  for (const entry of readdirSync(dsh.cwd)) rmSync(join(dsh.cwd, entry), { recursive: true });
  writeFiles(dsh.cwd, { 'a.txt': 'a END\n', 'b.txt': 'b END\n', 'sub/c.txt': 'c END\n' });
  symlinkSync('a.txt', join(dsh.cwd, 'link.txt'));
  symlinkSync('sub', join(dsh.cwd, 'alias'));
  const script = [['a.txt', 'b.txt', 'sub/c.txt'].map(read), ...batches, call('mcp__lab__get_all')];
  const { results } = await dsh.turn(JSON.parse(JSON.stringify(script).replaceAll('CWD', dsh.cwd)));
  const names = script.flat().map(({ name }) => name);
  const files = readdirSync(dsh.cwd, { recursive: true })
    .filter((name) => name.endsWith('.txt'))
    .sort();
  return {
    // Searches list files in no fixed order, in stock too.
    results: results.map((text, index) =>
      /^g(rep|lob)$/.test(names[index]) ? text.split('\n').sort() : text.replaceAll(dsh.cwd, 'CWD'),
    ),
    files: files.map((name) => [name, readFileSync(join(dsh.cwd, name), 'utf8')]),
  };
}

const batches = fc.array(fc.array(anyCall, { minLength: 3, maxLength: 9 }), { minLength: 2, maxLength: 3 });
for (const [index, sample] of fc.sample(batches, { seed: 2027, numRuns: 30 }).entries()) {
  test(`random turn ${index + 1}`, async () => {
    const [stock, plugin] = await Promise.all(sides.map((dsh) => play(dsh, sample)));
    assert.deepEqual(plugin, stock);
  });
}
