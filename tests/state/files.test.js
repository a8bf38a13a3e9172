import assert from 'node:assert/strict';
import fs, { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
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

test('a rename that Windows refuses for a moment is tried again, and any other failure leaves the old file', (t) => {
  const path = join(scratch(), 'state.json');
  const { renameSync } = fs;
  const failures = ['EPERM', 'EBUSY'];
  t.mock.method(fs, 'renameSync', (...paths) => {
    if (failures.length) throw Object.assign(new Error('refused'), { code: failures.shift() });
    renameSync(...paths);
  });
  syncBuiltinESMExports();
  t.after(() => {
    t.mock.restoreAll();
    syncBuiltinESMExports();
  });
  writeState(path, format, [1]);
  failures.push('ENOSPC');
  assert.throws(() => writeState(path, format, [2]), { code: 'ENOSPC' });
  assert.deepEqual(readState(path, format, assert.fail), [1]);
  assert.deepEqual(readdirSync(join(path, '..')), ['state.json']);
});

test('the file of hints keeps the newest lists, within its bounds', async () => {
  const { withLists } = await source('lib/state/hints.ts');
  const server = (identity, count) => ({ identity, tools: Array(count).fill({ name: 'get' }) });
  const many = Array.from({ length: 150 }, (_, number) => server(String(number), 1));
  const kept = withLists(many, [server('149', 2)]);
  assert.deepEqual([kept.length, kept[0]], [100, server('149', 2)]);
  const large = withLists([server('old', 15_000), server('small', 1)], [server('new', 15_000)]);
  assert.deepEqual(
    large.map(({ identity }) => identity),
    ['new', 'small'],
  );
});
