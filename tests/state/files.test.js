import assert from 'node:assert/strict';
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { scratch } from '../support/scratch.js';
import { source } from '../support/source.js';

const { readState, writeState } = await source('lib/state/files.ts');
const format = { version: 1, isValid: Array.isArray };

test('state is owner-only, and still opens after an editor adds a byte-order mark', () => {
  const path = join(scratch(), 'new/state.json');
  writeState(path, format, [1]);
  assert.deepEqual(
    [path, join(path, '..')].map((entry) => statSync(entry).mode & 0o777),
    [0o600, 0o700],
  );
  writeFileSync(path, `\uFEFF${readFileSync(path, 'utf8')}\r\n`);
  assert.deepEqual(readState(path, format, assert.fail), [1]);
});

test('a damaged or newer file is set aside whole, with the reason', () => {
  for (const [content, reason] of [
    ['{"vers', /not JSON/],
    ['{"version":2,"data":[]}', /format is 2, not 1/],
    ['{"version":1}', /damaged/],
  ]) {
    const folder = scratch();
    const reports = [];
    writeFileSync(join(folder, 'state.json'), content);
    assert.equal(
      readState(join(folder, 'state.json'), format, (line) => reports.push(line)),
      undefined,
    );
    assert.match(reports.join(), reason);
    const [aside] = readdirSync(folder);
    assert.match(aside, /aside/);
    assert.equal(readFileSync(join(folder, aside), 'utf8'), content);
  }
});
