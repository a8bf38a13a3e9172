import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { scratch } from '../support/scratch.js';
import { source } from '../support/source.js';
import { until } from '../support/waiting.js';
import { call, LIBRARY_TOOLS, librarySession, librarySessions, step, user } from './library.js';
import { cliPath, gatewayFor, play, runCli, writeTraces } from './support.js';

const { describeLearning, learningSummary } = await source('lib/gateway/summary.ts');
const { emptyModel, mergeInto } = await source('lib/gateway/predictor/model.ts');

const posixOnly = { skip: process.platform === 'win32' };
const modelFile = (home, name = 'online') => join(home, 'slipstream', 'models', `${name}.json`);
const storedSteps = (home, name) => JSON.parse(readFileSync(modelFile(home, name), 'utf8')).data.steps;
const modelFiles = (home) => readdirSync(join(home, 'slipstream', 'models'));
const modelOf = async (gateway) => (await gateway.ask('gw_stats')).model;

async function taught(t, home, options) {
  const gateway = await gatewayFor(t, home, LIBRARY_TOOLS, options);
  for (const session of librarySessions(8)) await play(gateway, session);
  return gateway;
}

async function assertKnowsLibrary(gateway) {
  const session = librarySession(99);
  assert.deepEqual((await play(gateway, session))[1][0].arguments, { member: session.member });
}

function promote(home) {
  return runCli(home, ['train', writeTraces(librarySessions(15))]).stdout.match(/Promoted the candidate as (.+)\./)[1];
}

function summaryOf(home) {
  process.env.DSH_HOME = home;
  return learningSummary();
}

test('learning survives the end of stdin, open steps included', async (t) => {
  const home = scratch();
  const gateway = await taught(t, home);
  await gateway.ask('gw_predict_next', { session_id: 'open' });
  await gateway.close();
  assert.equal(storedSteps(home), 49);
  await assertKnowsLibrary(await gatewayFor(t, home, LIBRARY_TOOLS));
});

test('SIGTERM saves and exits cleanly', posixOnly, async (t) => {
  const home = scratch();
  const gateway = await taught(t, home);
  process.kill(gateway.pid, 'SIGTERM');
  assert.match((await gateway.closed).message, /exited with 0/);
  assert.equal(storedSteps(home), 48);
});

test('learning survives kill -9', async (t) => {
  const home = scratch();
  const gateway = await taught(t, home);
  await until(() => storedSteps(home) === 48);
  process.kill(gateway.pid, 'SIGKILL');
  await gateway.closed;
  await assertKnowsLibrary(await gatewayFor(t, home, LIBRARY_TOOLS));
});

test('the lock and the draft of a process killed in mid-save are cleared', async (t) => {
  const home = scratch();
  const gateway = await gatewayFor(t, home, LIBRARY_TOOLS);
  writeFileSync(`${modelFile(home)}.lock`, String(spawnSync(process.execPath, ['-v']).pid));
  writeFileSync(`${modelFile(home)}.1.tmp`, '{"version":');
  utimesSync(`${modelFile(home)}.1.tmp`, 0, 0);
  await play(gateway, librarySession(1));
  await gateway.close();
  assert.deepEqual([modelFiles(home), storedSteps(home)], [['online.json'], 6]);
});

test('a full disk keeps the old file, is reported, and does not stop predictions', posixOnly, async (t) => {
  const home = scratch();
  await (await gatewayFor(t, home, [])).close();
  const before = readFileSync(modelFile(home), 'utf8');
  // A limit on file size fails a write part of the way through, as a full disk does.
  const limited = ['-c', 'ulimit -f 1; exec "$0" "$1" gateway', process.execPath, cliPath];
  const gateway = await taught(t, home, { command: 'sh', args: limited });
  await until(async () => (await gateway.ask('gw_stats')).notices.length);
  assert.match((await gateway.ask('gw_stats')).notices.join(), /^could not save the model online: EFBIG/);
  await assertKnowsLibrary(gateway);
  await gateway.close();
  assert.deepEqual([modelFiles(home), readFileSync(modelFile(home), 'utf8')], [['online.json'], before]);
});

test('what was learned while the folder was unusable is saved once it is usable', async (t) => {
  const home = scratch();
  writeFileSync(join(home, 'slipstream'), '');
  const gateway = await taught(t, home);
  assert.match((await gateway.ask('gw_stats')).notices.join(), /could not save/);
  rmSync(join(home, 'slipstream'));
  await gateway.close();
  assert.equal(storedSteps(home), 48);
});

test('two gateways that share a home both keep their learning', async (t) => {
  const home = scratch();
  const tools = [...LIBRARY_TOOLS, { name: 'track', parameters: { properties: { parcel: {} } }, prefetch: true }];
  const parcelSession = (parcel) => ({
    id: parcel,
    events: [user(`Where is ${parcel}?`), step(call('track', { parcel })), step()],
  });
  const [first, second] = await Promise.all([taught(t, home), gatewayFor(t, home, tools)]);
  for (let index = 10; index < 20; index++) await play(second, parcelSession(`P-${index}`));
  await Promise.all([first.close(), second.close()]);
  assert.equal(storedSteps(home), 48 + 20);
  const third = await gatewayFor(t, home, tools);
  await assertKnowsLibrary(third);
  assert.deepEqual((await play(third, parcelSession('P-77')))[0][0].arguments, { parcel: 'P-77' });
});

test('a merge adds counts, but averages a lesson that both sides learned', () => {
  const modelWith = (weights, evidence, counts) => {
    const model = emptyModel(1);
    model.weights.set(weights);
    model.evidence.set(evidence);
    model.counts.set(counts);
    return model;
  };
  const mine = modelWith([3, 2, 1], [2, 2, 1], [5]);
  mergeInto(mine, modelWith([3, 1, 4], [2, 1, 3], [4]), modelWith([1, 1, 1], [1, 1, 1], [3]));
  assert.deepEqual(
    [[...mine.weights.slice(0, 3)], [...mine.evidence.slice(0, 3)], mine.counts[0]],
    [[3, 2, 4], [3, 2, 3], 6],
  );
});

for (const [kind, spoil, reason] of [
  ['cut short', (text) => text.slice(0, 100), /it is not JSON/],
  ['changed inside its tables', (text) => text.replace(/"cells":"..../, '"cells":"////'), /its content is damaged/],
  ['of a newer format', (text) => text.replace('"version":1', '"version":2'), /its format is 2, not 1/],
]) {
  test(`a model file ${kind} is set aside whole, with a notice`, async (t) => {
    const home = scratch();
    await (await taught(t, home)).close();
    const spoiled = spoil(readFileSync(modelFile(home), 'utf8'));
    writeFileSync(modelFile(home), spoiled);
    assert.match(describeLearning(summaryOf(home)).at(-1), /online\.json is unreadable, damaged or in another format/);
    const gateway = await taught(t, home);
    assert.match((await gateway.ask('gw_stats')).notices.join(), reason);
    await gateway.close();
    const aside = modelFiles(home).find((file) => file.includes('.aside-'));
    assert.equal(readFileSync(join(home, 'slipstream', 'models', aside), 'utf8'), spoiled);
    assert.equal(storedSteps(home), 48);
  });
}

test('the stored model is private, salted, and holds no text but the names of real tools', async (t) => {
  const homes = [scratch(), scratch()];
  for (const home of homes) {
    const gateway = await taught(t, home);
    await gateway.ask('gw_observe', { session_id: 'x', tool_name: 'get_loan', arguments: { 'secret-key': 1 } });
    await gateway.ask('gw_observe', { session_id: 'x', tool_name: 'secret-made-up', is_error: true });
    await gateway.close();
  }
  const [{ cells, checksum, salt, ...rest }, other] = homes.map(
    (home) => JSON.parse(readFileSync(modelFile(home), 'utf8')).data,
  );
  assert.deepEqual(
    rest.tools.map(({ name }) => name),
    LIBRARY_TOOLS.map(({ name }) => name),
  );
  assert.doesNotMatch(
    JSON.stringify(rest) + Buffer.from(cells, 'base64').toString('latin1'),
    /quixotic|reader|secret|M-\d{6}/,
  );
  assert.notEqual(cells, other.cells);
  if (process.platform !== 'win32') assert.equal(statSync(modelFile(homes[0])).mode & 0o777, 0o600);
});

test('a running gateway takes up a promoted model at the next turn, and never overwrites it', async (t) => {
  const home = scratch();
  const gateway = await gatewayFor(t, home, LIBRARY_TOOLS);
  const name = promote(home);
  for (const _ of [1, 2]) await gateway.ask('gw_predict_next', { session_id: 'a' });
  assert.deepEqual(await modelOf(gateway), { name: 'online', steps: 1 });
  await assertKnowsLibrary(gateway);
  assert.deepEqual(await modelOf(gateway), { name, steps: 90 + 6 });
  await gateway.close();
  assert.deepEqual([storedSteps(home), storedSteps(home, name)], [1, 97]);
});

test('with --no-auto-swap a promoted model waits, untouched, for gw_apply_pending', async (t) => {
  const home = scratch();
  const gateway = await gatewayFor(t, home, LIBRARY_TOOLS, { flags: ['--no-auto-swap'] });
  const name = promote(home);
  await play(gateway, librarySession(1));
  await until(() => storedSteps(home) === 6);
  assert.deepEqual(await gateway.ask('gw_apply_pending'), { model: { name, steps: 90 } });
  assert.deepEqual(await gateway.ask('gw_switch_model', { name: 'online' }), { model: { name: 'online', steps: 6 } });
  assert.equal(summaryOf(home).model.name, 'online');
});

test('a running gateway keeps its model if the promoted one is damaged', async (t) => {
  const home = scratch();
  const gateway = await gatewayFor(t, home, LIBRARY_TOOLS);
  writeFileSync(modelFile(home, promote(home)), '{');
  await play(gateway, librarySession(1));
  const { model, notices } = await gateway.ask('gw_stats');
  assert.deepEqual(model, { name: 'online', steps: 6 });
  assert.match(notices.join(), /so online stays in use/);
});

test('switch-model goes back and forth, and refuses what is not stored', () => {
  const home = scratch();
  const switchModel = (...args) => runCli(home, ['switch-model', ...args]);
  assert.match(switchModel().stderr, /no previous model to go back to; stored: none/);
  const name = promote(home);
  assert.equal(switchModel().stdout, `Switched from ${name} to online.\n`);
  assert.equal(switchModel(name).stdout, `Switched from online to ${name}.\n`);
  assert.equal(switchModel(name).stdout, `${name} is already active.\n`);
  assert.match(switchModel('best').stderr, /no stored model is named "best"; stored: online, trained-/);
  writeFileSync(modelFile(home), '');
  assert.match(switchModel('online').stderr, /online is damaged or in another format/);
  assert.equal(summaryOf(home).model.name, name);
});

test('the summary says what was learned and whether to train, and creates nothing', async (t) => {
  const home = scratch();
  assert.deepEqual(describeLearning(summaryOf(home)), [
    'Prediction model "online": nothing learned yet',
    'History: 0 session logs, training needs 10',
  ]);
  assert.equal(existsSync(join(home, 'slipstream')), false);
  await (await taught(t, home)).close();
  for (let index = 0; index < 10; index++) {
    const folder = join(home, 'sessions', '--project--', `s${index}`);
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, 'session.jsonl.zstd'), '');
  }
  assert.deepEqual(summaryOf(home), {
    model: { name: 'online', steps: 48, calls: 40 },
    models: ['online'],
    tools: ['get_loan', 'find_member', 'get_member', 'renew_loan'],
    history: { sessions: 10, needed: 10, enough: true },
    problems: [],
  });
});
