// The files in released-files/ were written by release 0.1.0 after it learned the lending library. Never regenerate
// them: every later release must open them and predict from them. Their .frozen ending keeps the formatter away.
import assert from 'node:assert/strict';
import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { scratch } from '../support/scratch.js';
import { source } from '../support/source.js';
import { LIBRARY_TOOLS, librarySession } from './library.js';
import { gatewayFor, play, runCli } from './support.js';

const FOLDER = fileURLToPath(new URL('released-files', import.meta.url));

function releasedHome() {
  const home = scratch();
  for (const file of readdirSync(FOLDER, { recursive: true }).filter((name) => name.endsWith('.frozen'))) {
    cpSync(join(FOLDER, file), join(home, 'slipstream', file.replace(/\.frozen$/, '')));
  }
  return home;
}

for (const [name, steps] of [
  ['online', 48],
  ['trained-2027-01-02', 240],
]) {
  test(`the released model ${name} predicts every lookup of a new session`, async (t) => {
    const gateway = await gatewayFor(t, releasedHome(), LIBRARY_TOOLS);
    assert.deepEqual(await gateway.ask('gw_switch_model', { name }), { model: { name, steps } });
    const session = librarySession(99);
    assert.deepEqual(
      (await play(gateway, session)).slice(0, 4).map(([best]) => best.arguments),
      [{ email: session.email }, { member: session.member }, ...session.loans.map((number) => ({ number }))],
    );
    assert.deepEqual((await gateway.ask('gw_stats')).notices, []);
  });
}

test('a released model is stored again without the loss of a byte', async () => {
  const { decodeModel, encodeModel } = await source('lib/gateway/store/model-format.ts');
  const { data } = JSON.parse(readFileSync(join(FOLDER, 'models/online.json.frozen'), 'utf8'));
  assert.deepEqual(encodeModel(decodeModel(data)), data);
});

test('the released choice of model names the active one and the one before it', () => {
  assert.equal(runCli(releasedHome(), ['switch-model']).stdout, 'Switched from trained-2027-01-02 to online.\n');
});

test('the released record of drift opens whole', async () => {
  const { readDrift } = await source('lib/state/drift.ts');
  process.env.DSH_HOME = releasedHome();
  assert.deepEqual(readDrift(assert.fail), { missing: LIBRARY_TOOLS.map(({ name }) => name), changed: [] });
});
