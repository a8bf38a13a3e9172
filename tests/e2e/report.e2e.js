import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { runCli, runDsh } from '../bed/cli.js';
import { NODE, PROJECT } from '../bed/install.js';
import { startModel } from '../bed/model.js';
import { call, declaredRead, gate, get, LAB_READS, lab, manyTools, start, subagent } from '../bed/testing.js';
import { scratch } from '../support/scratch.js';
import { until } from '../support/waiting.js';

const server = lab();
const servers = { lab: server, big: lab(manyTools(40)), queue: lab([declaredRead('get_row', { workers: 1 })]) };
const dsh = await start(undefined, { servers, config: { readOnly: [LAB_READS.readOnly, 'mcp__queue__*'] } });
const reportOf = async (home) => JSON.parse((await runCli(home, 'report', '--json')).out);

/** The report of what `action` adds to the ledger. */
async function reportAfter(action) {
  await dsh.inHost(() => new Promise(setImmediate));
  rmSync(join(dsh.home, 'slipstream/ledger'), { recursive: true, force: true });
  await action();
  await dsh.inHost(() => new Promise(setImmediate));
  return reportOf(dsh.home);
}

test('a turn of overlapped lookups is reported by tool and as time saved, and none of its text is stored', async () => {
  const steps = [
    [get('secret-a', 400), get('secret-b', 400), get('secret-c', 400), call('secret_tool')],
    'A secret answer.',
  ];
  const report = await reportAfter(() => dsh.turn(steps, { prompt: 'A secret task' }));
  assert.deepEqual(
    [report.turns, report.steps, report.tools[0].name, report.tools[0].calls],
    [1, 2, 'mcp__lab__get', 3],
  );
  assert.ok(report.savedMs >= 700 && report.tokens.keptOut > 5000, JSON.stringify(report));
  assert.ok(report.tokens.net < report.tokens.keptOut);
  const folder = join(dsh.home, 'slipstream/ledger');
  assert.doesNotMatch(readFileSync(join(folder, readdirSync(folder)[0]), 'utf8'), /secret/);
});

test('Stop saves nothing, in mid-response or while the tools run', async () => {
  const report = await reportAfter(async () => {
    for (const isMidResponse of [true, false]) {
      server.forget();
      const session = await dsh.open();
      const stop = () => server.reaches('start b')().then(session.cancel);
      const calls = [get('a', 20_000), get('b', 20_000)];
      if (isMidResponse) await session.turn([[...calls, stop]]);
      else {
        const isWaiting = async () => (await session.events('tool/call')).length === 2;
        await Promise.all([session.turn([calls]), until(isWaiting).then(stop)]);
      }
    }
  });
  assert.deepEqual([report.turns, report.savedMs], [2, 0]);
});

test('lookups that a failed response started save nothing, and the rescued turn is counted', async () => {
  server.forget();
  const report = await reportAfter(() => dsh.turn([[get('a', 50), server.reaches('end a'), { cut: true }], 'Done.']));
  assert.deepEqual([report.gains.earlyStartMs, report.rescuedTurns], [0, 1]);
  assert.deepEqual(report.repairs, [{ kind: 'retry', times: 1, rescuedTurns: 1, gaveUp: 0 }]);
  assert.ok(report.spent.retriesMs >= 50);
});

test('a server that queues gains nothing from overlap', async () => {
  const calls = ['a', 'b', 'c', 'd'].map((key) => call('mcp__queue__get_row', { key, ms: 300 }));
  assert.ok((await reportAfter(() => dsh.turn([calls]))).gains.overlapMs < 100);
});

test('a find request and a wrapped call are costs, in time and in tokens', async () => {
  const pause = () => new Promise((resolve) => setTimeout(resolve, 300));
  const direct = await reportAfter(() => dsh.turn([call('mcp__big__report_1', { key: 'a' })]));
  const viaGate = await reportAfter(() =>
    dsh.turn([
      [pause, gate('find', { query: 'report_1' })],
      ['Calling.', pause, gate('call', { tool: 'report_1', arguments: { key: 'a' } })],
    ]),
  );
  assert.deepEqual([direct.costs.findMs, direct.costs.longerCallsMs, viaGate.findSteps], [0, 0, 1]);
  assert.ok(viaGate.savedMs < -290 && viaGate.costs.longerCallsMs > 0, JSON.stringify(viaGate));
  assert.ok(viaGate.tokens.net < direct.tokens.net - 1000);
});

test('under newer dsh, a direct call that the gate wraps in the stream is no cost', async (t) => {
  const own = await start(t, {
    strict: true,
    servers: { big: lab(manyTools(40)) },
    pace: { firstTokenMs: 0, tokensPerSecond: 200 },
  });
  await own.turn([call('mcp__big__report_1', { key: 'a' })]);
  await own.stop();
  const { costs, tools } = await reportOf(own.home);
  assert.deepEqual([costs, tools[0].name], [{ findMs: 0, longerCallsMs: 0, rerunsMs: 0 }, 'mcp__big__report_1']);
});

test('hits and waste are counted by tool, and only a hit saves time', async (t) => {
  const rows = lab();
  const env = { PREDICTIONS: join(scratch(), 'predictions'), LOG: join(scratch(), 'log') };
  const guesses = ['right', 'wrong'].map((key) => ({ tool: 'mcp__lab__get', arguments: { key, ms: 200 } }));
  const sidecar = { command: NODE, args: [join(PROJECT, 'tests/bed/sidecar.js')], env };
  const config = { ...LAB_READS, prefetch: { tools: 'mcp__lab__get', minLatencyMs: 0, sidecar } };
  const own = await start(t, { config, servers: { lab: rows } });
  const stopGuessing = () => writeFileSync(env.PREDICTIONS, '[]');
  const hasStarted = () =>
    until(() => existsSync(env.LOG) && readFileSync(env.LOG, 'utf8').includes('gw_predict_next'));
  stopGuessing();
  await own.turn([[hasStarted, get('first', 20)]]);
  writeFileSync(env.PREDICTIONS, JSON.stringify(guesses));
  await own.turn([[rows.reaches('end right'), rows.reaches('end wrong'), stopGuessing, get('right', 200)]]);
  await own.stop();
  const { gains, tools } = await reportOf(own.home);
  assert.deepEqual([tools[0].hits, tools[0].wasted], [1, 1]);
  assert.ok(gains.guessMs >= 190 && gains.overlapMs === 0, JSON.stringify(gains));
});

test('the advice is to trust a server whose lookups were waited for, until the user has', async (t) => {
  const own = await start(t, { servers: { rows: lab([declaredRead('get_row')]) } });
  const session = await own.open();
  const keepsWriting = () => new Promise((resolve) => setTimeout(resolve, 1300));
  await session.turn([[call('mcp__rows__get_row', { ms: 1300 }), keepsWriting]]);
  assert.match((await session.command('/slipstream report')).text, /^Next +\/slipstream trust rows\b/m);
  await session.command('/slipstream trust rows');
  assert.equal((await reportOf(own.home)).advice, null);
});

test('the time of a subagent is counted once', async () => {
  dsh.model.script('Look it up', [get('a', 1000), 'Found.']);
  let turn;
  const report = await reportAfter(async () => {
    turn = await dsh.turn([subagent('Look it up')]);
  });
  assert.ok(report.spent.toolsMs > 900 && Object.values(report.spent).reduce((a, b) => a + b) < turn.ms + 10);
});

test('the chat gives the same report, and writes the page into the workspace', async () => {
  const session = await dsh.open();
  await reportAfter(() => session.turn([[get('a', 100), get('b', 100)]]));
  const { text } = await session.command('/slipstream report');
  assert.equal(text.split('\n')[0], (await runCli(dsh.home, 'report')).out.split('\n')[0]);
  await session.command('/slipstream report --html Page.html');
  assert.match(readFileSync(join(dsh.cwd, 'Page.html'), 'utf8'), /mcp__lab__get/);
});

test('headless runs, side by side, each leave their figures', async (t) => {
  const home = scratch();
  const model = await startModel();
  t.after(model.close);
  const row = { id: 'slipstream', name: new URL('../../dist/plugin.js', import.meta.url).href };
  writeFileSync(join(home, 'cordis.patch.yml'), JSON.stringify([{ insert: [row] }]));
  const runTask = (task) => runDsh(home, ['--profile', 'headless', task], model.url);
  await runTask('First');
  await Promise.all(['Second', 'Third'].map(runTask));
  assert.equal((await reportOf(home)).turns, 3);
});

test('a ledger that cannot be written fails no turn, and its figures are added once it can', async (t) => {
  const own = await start(t);
  mkdirSync(join(own.home, 'slipstream'), { recursive: true });
  writeFileSync(join(own.home, 'slipstream/ledger'), 'in the way');
  assert.equal((await own.turn(['Done.'])).reason.kind, 'completed');
  await until(() => own.output().includes('without a state file'));
  rmSync(join(own.home, 'slipstream/ledger'));
  await own.configure({ disabled: true });
  assert.equal((await reportOf(own.home)).turns, 1);
});
