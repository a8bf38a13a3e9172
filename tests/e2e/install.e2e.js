// Every way to install, each from a copy outside the checkout.
import assert from 'node:assert/strict';
import { cpSync, existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { addPlugin, run, runDsh } from '../bed/cli.js';
import { installLocked, PROJECT } from '../bed/install.js';
import { startModel } from '../bed/model.js';
import { gate, get, LAB_READS, lab, manyTools, serverRows, start, writeFiles } from '../bed/testing.js';
import { scratch } from '../support/scratch.js';

const RUNTIMES = join(PROJECT, 'tests/bed/runtimes');
installLocked(RUNTIMES);
const tool = (name) => join(RUNTIMES, 'node_modules/.bin', name);
const TSC = join(PROJECT, 'node_modules/.bin/tsc');

async function succeed(cwd, command, ...args) {
  const { code, out } = await run(command, args, {
    cwd,
    env: { ...process.env, NODE_TEST_CONTEXT: undefined, DENO_NO_UPDATE_CHECK: '1', DO_NOT_TRACK: '1' },
  });
  assert.equal(code, 0, out);
  return out;
}

function copyOf(...paths) {
  const folder = scratch();
  for (const path of paths) cpSync(join(PROJECT, path), join(folder, path), { recursive: true });
  return folder;
}

const copy = copyOf('package.json', 'deno.json', 'cordis.patch.yml', 'mod.ts', 'lib', 'dist', 'LICENSE');
await succeed(copy, 'git', 'init', '-q');
await succeed(copy, 'git', 'add', '.');
await succeed(copy, 'git', '-c', 'user.name=test', '-c', 'user.email=test@example.invalid', 'commit', '-qm', 'Copy');
const packed = scratch();
await succeed(copy, 'npm', 'pack', '--pack-destination', packed);
const tarball = join(packed, readdirSync(packed)[0]);

for (const [how, spec] of Object.entries({
  'a git URL': `git+file://${copy}`,
  'a tarball': tarball,
  'a local path': copy,
})) {
  test(`dsh plugin add from ${how}: calls overlap, and the session resumes after remove`, async (t) => {
    const [home, server] = [scratch(), lab()];
    const added = await addPlugin(home, 'headless', spec);
    assert.equal(added.code, 0, added.out);
    const servers = { lab: server, many: lab(manyTools(20)) };
    const overlay = join(scratch(), 'overlay.yml');
    writeFileSync(overlay, JSON.stringify([{ id: 'slipstream', config: LAB_READS }, { insert: serverRows(servers) }]));
    const model = await startModel();
    t.after(model.close);
    const reads = [get('a', 150), get('b', 150), get('c', 150)];
    const requests = model.script('Look up', [
      [...reads, gate('find', { query: 'report' })],
      'Found.</｜DSML｜invoke>',
    ]);
    const task = await runDsh(home, ['--profile', 'headless', '--patch', overlay, 'Look up'], model.url);
    assert.deepEqual([task, server.mostAtOnce()], [{ code: 0, out: 'Found.\n' }, 3]);

    assert.equal((await runDsh(home, ['plugin', '--profile', 'headless', 'remove', 'dsh-slipstream'])).code, 0);
    server.forget();
    const resumed = await (await start(t, { home, stock: true, servers })).open({
      id: requests[0].session,
      resume: true,
    });
    const turn = await resumed.turn([reads]);
    assert.deepEqual([turn.results.length, server.mostAtOnce()], [3, 1]);
    assert.ok(turn.requests[0].body.messages.some(({ content }) => content === 'Found.'));
  });
}

test('npm install of the tarball brings nothing else, and its types work', async () => {
  const app = scratch();
  const source = `
    import { createScheduler, parseDsml, type StepMetrics } from 'dsh-slipstream';
    const steps: StepMetrics[] = [];
    const text: string = parseDsml('hi', { tools: [], channel: 'text' }).text;
    // @ts-expect-error
    createScheduler<number>().add(() => 'not a number');
    console.log(text, steps.length);`;
  writeFiles(app, { 'package.json': '{"type":"module"}', 'app.ts': source });
  await succeed(app, 'npm', 'install', tarball);
  assert.deepEqual(
    readdirSync(join(app, 'node_modules')).filter((name) => !name.startsWith('.')),
    ['dsh-slipstream'],
  );
  await succeed(app, TSC, '--strict', '--module', 'nodenext', 'app.ts');
  assert.equal(await succeed(app, 'node', 'app.js'), 'hi 0\n');
  assert.ok(existsSync(join(app, 'node_modules/.bin/dsh-slipstream')));
});

test('publint passes', () => succeed(copy, tool('publint'), '--strict', '--pack', 'npm'));

test('our structural types accept the real ones', () => succeed(PROJECT, TSC, '-p', 'tests/bed/tsconfig.json'));

const vendored = copyOf(
  'mod.ts',
  'lib/toolkit',
  'tests/toolkit',
  'tests/support',
  'node_modules/fast-check',
  'node_modules/pure-rand',
);
writeFiles(vendored, {
  'package.json': '{"type":"module","dependencies":{"fast-check":"*"}}',
  'tests/toolkit/subject.js': "export * as default from '../../mod.ts';",
});

test('vendored under Deno: mod.ts type-checks alone, and the toolkit passes its tests', async () => {
  await succeed(copyOf('mod.ts', 'lib/toolkit', 'deno.json'), tool('deno'), 'check', 'mod.ts');
  assert.match(await succeed(vendored, tool('deno'), 'test', '-A', '--no-check', 'tests/toolkit'), /\b\d\d+ passed/);
});

test('vendored under Bun: the toolkit passes its tests', async () => {
  assert.match(await succeed(vendored, tool('bun'), 'test', '--timeout', '60000', 'tests/toolkit'), /\b\d\d+ pass/);
});
