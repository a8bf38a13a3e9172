import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { mkdirSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, test } from 'node:test';
import { promisify } from 'node:util';
import { scratch } from '../support/scratch.js';
import { source } from '../support/source.js';

const { combine, dayOf, ledgerWriter, readLedger } = await source('lib/state/ledger.ts');
const NOON = new Date(2027, 2, 1, 12);
const folder = () => join(process.env.DSH_HOME, 'slipstream/ledger');
const add = (figures, now = NOON) => ledgerWriter(assert.fail)(combine([figures]), now);
const days = (firstDay = '') => readLedger(firstDay, assert.fail);

beforeEach(() => {
  process.env.DSH_HOME = scratch();
});

test('figures add up by local day, whatever a tool is called', () => {
  for (const hour of [0, 23, 24]) {
    add({ totals: { turns: 1, toolsMs: 10.2 }, tools: [['__proto__', { calls: 2 }]] }, new Date(2027, 2, 1, hour, 30));
  }
  assert.deepEqual(days(), [
    ['2027-03-01', { totals: { turns: 2, toolsMs: 20 }, repairs: [], tools: [['__proto__', { calls: 4 }]] }],
    ['2027-03-02', { totals: { turns: 1, toolsMs: 10 }, repairs: [], tools: [['__proto__', { calls: 2 }]] }],
  ]);
  assert.equal(days('2027-03-02').length, 1);
  assert.equal(dayOf(NOON, 1), '2027-02-28');
});

test('a day keeps its busiest tools by name and the rest as one, so that its file stays small', () => {
  const tools = Array.from({ length: 5000 }, (_, number) => [`${number}_${'x'.repeat(500)}`, { calls: number + 1 }]);
  add({ tools });
  const [[, stored]] = days();
  assert.match(stored.tools[0][0], /^4999_/);
  assert.equal(
    stored.tools.reduce((calls, [, counts]) => calls + counts.calls, 0),
    (5000 * 5001) / 2,
  );
  assert.ok(statSync(join(folder(), '2027-03-01.json')).size < 20_000);
});

test('days older than 400 are removed, and nothing else is', () => {
  for (const daysAgo of [400, 399]) add({ totals: { turns: 1 } }, new Date(2027, 2, 1 - daysAgo));
  writeFileSync(join(folder(), '0-notes.txt'), 'mine');
  add({ totals: { turns: 1 } });
  assert.deepEqual(readdirSync(folder()).sort(), ['0-notes.txt', `${dayOf(NOON, 399)}.json`, '2027-03-01.json']);
});

test('format 1 opens, and a damaged day is reported and costs no other day', () => {
  mkdirSync(folder(), { recursive: true });
  const data = { totals: { turns: 3 }, repairs: [['retry', { times: 1 }]], tools: [['bash', { waitedMs: 9 }]] };
  writeFileSync(join(folder(), '2027-01-01.json'), JSON.stringify({ version: 1, data }));
  writeFileSync(join(folder(), '2027-01-02.json'), JSON.stringify({ version: 1, data: { ...data, tools: [7] } }));
  const reported = [];
  assert.deepEqual(
    readLedger('', (line) => reported.push(line)),
    [['2027-01-01', data]],
  );
  assert.match(reported.join(), /2027-01-02.*damaged/);
});

test("processes that write at once lose none of each other's figures", async () => {
  const program = `
    const { source } = await import(${JSON.stringify(new URL('../support/source.js', import.meta.url))});
    const add = (await source('lib/state/ledger.ts')).ledgerWriter(() => {});
    for (let added = 0; added < 25; ) added += add({ totals: { turns: 1 } }, new Date(2027, 2, 1));`;
  const write = () => promisify(execFile)(process.execPath, ['--input-type=module', '-e', program]);
  await Promise.all([write(), write(), write()]);
  assert.equal(days()[0][1].totals.turns, 75);
});
