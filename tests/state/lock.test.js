import assert from 'node:assert/strict';
import { execFile, spawnSync } from 'node:child_process';
import { readdirSync, readFileSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { scratch } from '../support/scratch.js';
import { source } from '../support/source.js';

const { withLock } = await source('lib/state/lock.ts');
const { readText, writeAtomic } = await source('lib/state/files.ts');
const deadPid = String(spawnSync(process.execPath, ['-v']).pid);

/** Runs `body` in `count` processes that start it together. It sees `number` and what `file` exports, as `subject`. */
async function race(count, file, body, env) {
  const gate = scratch();
  const script = (number) => `
    import fs from 'node:fs';
    const { source } = await import(${JSON.stringify(new URL('../support/source.js', import.meta.url))});
    const subject = await source('${file}');
    const number = ${number};
    fs.writeFileSync(${JSON.stringify(join(gate, String(number)))}, '');
    while (fs.readdirSync(${JSON.stringify(gate)}).length < ${count}) await new Promise((go) => setTimeout(go, 5));
    ${body}`;
  const run = (number) => promisify(execFile)(process.execPath, ['--input-type=module', '-e', script(number)], { env });
  await Promise.all([...Array(count).keys()].map(run));
}

test('no change is lost when many processes contend, and every holder seems to die with the lock', async () => {
  const path = join(scratch(), 'count');
  writeFileSync(path, '0');
  await race(
    6,
    'lib/state/lock.ts',
    `const path = ${JSON.stringify(path)};
    for (let round = 0; round < 100; round++) {
      subject.withLock(path, () => {
        const count = Number(fs.readFileSync(path, 'utf8'));
        subject.pause(0.2);
        fs.writeFileSync(path, String(count + 1));
        fs.writeFileSync(path + number, '${deadPid} ' + Math.random());
        fs.renameSync(path + number, path + '.lock');
      }, subject.LONG_PATIENCE_MS);
    }`,
  );
  assert.equal(readFileSync(path, 'utf8'), '600');
});

test('an untrust is not undone by a trust in another process', async () => {
  const home = scratch();
  await race(
    4,
    'lib/state/grants.ts',
    `const grant = (tool) => ({ server: 's', identity: '', tool, definition: '', guess: false });
    for (let round = 0; round < 15; round++) {
      const tool = number + '-' + round;
      subject.updateChoices(console.error, (old) => ({ ...old, grants: [...old.grants, grant(tool), grant('revoked' + tool)] }));
      subject.updateChoices(console.error, ({ grants, untrusted }) => ({
        grants: grants.filter((other) => other.tool !== 'revoked' + tool),
        untrusted: [...untrusted, { server: 's', tool }],
      }));
    }`,
    { ...process.env, DSH_HOME: home },
  );
  const stored = (name) =>
    JSON.parse(readFileSync(join(home, 'slipstream', name), 'utf8')).data.map(({ tool }) => tool);
  assert.equal(stored('trust.json').length, 60);
  assert.deepEqual(stored('trust.json').sort(), stored('untrusted.json').sort());
});

test('a lock is cleared if its owner is dead, it is old or it is empty, and even if the last to try died too', () => {
  for (const [content, ageSeconds] of [
    [deadPid, 0],
    [String(process.pid), 60],
    ['', 1],
  ]) {
    const path = join(scratch(), 'file');
    const then = Date.now() / 1000 - ageSeconds;
    for (const lock of [`${path}.lock`, `${path}.lock.lock`]) {
      writeFileSync(lock, content);
      utimesSync(lock, then, then);
    }
    withLock(path, () => writeAtomic(path, 'new'));
    assert.deepEqual(readdirSync(dirname(path)), ['file']);
  }
});

test("a live owner's lock is left alone", () => {
  const path = join(scratch(), 'file');
  writeFileSync(`${path}.lock`, String(process.pid));
  assert.throws(() => withLock(path, assert.fail, 20), /another process holds/);
});

test("a holder whose lock was taken over writes nothing, and leaves the new owner's lock", () => {
  const path = join(scratch(), 'file');
  const overtaken = () => {
    writeFileSync(`${path}.lock`, 'new owner');
    writeAtomic(path, 'stale');
  };
  assert.throws(() => withLock(path, overtaken), /took over/);
  assert.deepEqual([readText(path), readText(`${path}.lock`)], [undefined, 'new owner']);
});
