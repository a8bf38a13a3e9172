import assert from 'node:assert/strict';
import { linkSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import {
  bash,
  call,
  edit,
  get,
  LAB_READS,
  lab,
  program,
  put,
  read,
  recordOverlap,
  start,
  subagent,
  withPlugin,
  write,
} from '../bed/testing.js';

const files = { 'a.txt': 'alpha\n', 'b.txt': 'beta\n', 'sub/c.txt': 'gamma\n' };
const config = { ...LAB_READS, loop: { enableStreamingTools: false } };
const grep = (path) => call('grep', { pattern: 'a', path });
const dsh = await start(null, { config, files, servers: { lab: lab() } });
const groups = await recordOverlap(dsh);
const editor = (command, path, more) => call('str_replace_editor', { command, path: join(dsh.cwd, path), ...more });
symlinkSync('a.txt', join(dsh.cwd, 'link.txt'));
linkSync(join(dsh.cwd, 'b.txt'), join(dsh.cwd, 'hard.txt'));
symlinkSync('later', join(dsh.cwd, 'dangling'));

const BATCHES = {
  'searches, listed tools and plain shell reads overlap': [
    [grep(), call('glob', { pattern: '*' }), get('a'), bash('ls | wc -l'), read('a.txt')],
    'grep glob get bash read',
  ],
  'writes to different files overlap': [
    [write('1', ''), write('2', ''), editor('create', '3', { file_text: '' })],
    'write write str_replace_editor',
  ],
  'a write overlaps a search elsewhere, but not one above it': [
    [grep('sub'), write('4', ''), grep(), editor('view', 'a.txt')],
    'grep write | grep | str_replace_editor',
  ],
  'a symbolic link is the file that it points to': [[edit('link.txt', 'x', 'y'), read('a.txt')], 'edit | read'],
  'two hard links are one file': [[edit('b.txt', 'x', 'y'), edit('hard.txt', 'x', 'y')], 'edit | edit'],
  'a link to a folder that a sibling creates': [[write('later/x', ''), write('dangling/x', '')], 'write | write'],
  'a search given the wrong path argument searches everything': [
    [write('10', ''), call('grep', { pattern: 'a', file_path: 'a.txt' })],
    'write | grep',
  ],
  'a path with ..': [[write('5', ''), read('sub/../5')], 'write | read'],
  'names that differ only in case': [[write('Name', ''), write('name', '')], 'write | write'],
  'an ignore file above a search': [[write('.ignore', ''), grep('sub')], 'write | grep'],
  'an unlisted tool is a barrier': [[get('a'), get('b'), put('a', '1'), get('a')], 'get get | put | get'],
  'a command that writes is a barrier, and later paths are not trusted': [
    [bash('ls'), bash('ln -s 6 7'), write('6', ''), write('7', '')],
    'bash | bash | write | write',
  ],
  'a background run and an escalation stay alone': [
    [
      bash('ls', { sandbox_permissions: 'danger-full-access', justification: 'x' }),
      grep(),
      bash('ls', { run_in_background: true }),
    ],
    'bash | grep | bash',
  ],
  'a search before or after a subagent is not beside it': [
    [grep(), subagent('Child'), grep()],
    'grep | subagent | grep',
  ],
};
for (const [title, [batch, expected]] of Object.entries(BATCHES)) {
  test(title, async () => {
    await dsh.turn([batch]);
    assert.equal(await groups(), expected);
  });
}

test('a search after a subagent sees what it wrote', async () => {
  dsh.model.script('Write the marker', [write('marker.txt', 'unmistakable')]);
  const { results } = await dsh.turn([[subagent('Write the marker'), call('grep', { pattern: 'unmistakable' })]]);
  assert.match(results[1], /marker\.txt/);
  await groups();
});

test('definitions are as they were once the step is over', async () => {
  await dsh.turn([[grep(), get('a')]]);
  assert.equal(await groups(), 'grep get');
  assert.equal(
    await dsh.inHost(({ ctx }) => ['grep', 'mcp__lab__get'].some((name) => 'isConcurrencySafe' in ctx.tools.get(name))),
    false,
  );
});

test('beside other policy only listed tools overlap, and status says so', async (t) => {
  await withPlugin(t, dsh, 'audit', (scope) => scope.on('tools/pre-execute', (_exec, next) => next()));
  const session = await dsh.open();
  await session.turn([[grep(), grep('sub'), get('a'), get('b'), write('8', ''), write('9', '')]]);
  assert.equal(await groups(), 'grep | grep | get get | write | write');
  assert.match((await session.command('/slipstream')).text, /Other policy: audit\.\n.*only the tools that you listed/);
});

test('beside a plugin that only acts after calls, a write overlaps nothing and reads still do', async (t) => {
  await withPlugin(t, dsh, 'formatter', (scope) => scope.on('tools/post-execute', (_exec, _result, next) => next()));
  await dsh.turn([[write('11', ''), read('a.txt'), grep(), write('12', ''), write('13', '')]]);
  assert.equal(await groups(), 'write | read grep | write | write');
});

test('the settings narrow what overlaps, and a broad pattern makes no known writer a reader', async (t) => {
  const server = lab();
  const narrow = { readOnly: ['*', '!grep'], loop: { maxParallelToolCalls: 2, enablePathAwareBarrier: false } };
  const limited = await start(t, { config: narrow, files, servers: { lab: server } });
  await limited.turn([[...'abcdef'].map((key) => get(key, 100))]);
  assert.equal(server.mostAtOnce(), 2);
  const overlap = await recordOverlap(limited);
  await limited.turn([[grep(), grep('sub'), write('1', ''), write('2', ''), bash('touch 3'), bash('touch 4')]]);
  assert.equal(await overlap(), 'grep | grep | write | write | bash | bash');
});

test("dsh's own cap holds for calls that start early", async (t) => {
  const server = lab();
  const patches = [{ id: 'agent-loop', config: { maxParallelToolCalls: 3 } }];
  const capped = await start(t, { config: LAB_READS, servers: { lab: server }, patches });
  await capped.turn([[...'abcdefgh'].map((key) => get(key, 150))]);
  assert.equal(server.mostAtOnce(), 3);
});

test('Code Mode: reads in a program overlap, and keep clear of writes and subagents', async (t) => {
  const server = lab();
  const coded = await start(t, { config: LAB_READS, files, servers: { lab: server }, env: { DSH_TOOLS_MODE: 'code' } });
  const overlap = await recordOverlap(coded);
  const code = `
    const get = () => tools.mcp__lab__get({ key: 'k' });
    const child = () => tools.subagent({ description: 'Help', prompt: 'Child', run_in_background: false });
    const results = await Promise.all([get(), tools.grep({ pattern: 'a' }), tools.mcp__lab__put({ key: 'k', value: 'new' }), get(), child(), get()]);
    return results[3].content[0].text;`;
  const { results } = await coded.turn([[program(code), get('direct')]]);
  assert.equal(results[0], 'new');
  assert.match(results[1], /only `run_code` is callable/);
  assert.equal(await overlap(), 'get grep | put | get | subagent | get');
  assert.ok(!server.started().includes('direct'));
});

test("web profile: a preset's tools overlap, but the persistent shell does not", async (t) => {
  const web = await start(t, { profile: 'web', config, files, servers: { lab: lab() } });
  const overlap = await recordOverlap(web);
  await web.turn([
    [read('a.txt'), read('b.txt')],
    [edit('a.txt', 'alpha', 'A'), edit('b.txt', 'beta', 'B')],
    [grep(), get('a'), bash('ls')],
  ]);
  assert.equal(await overlap(), 'read read | edit edit | grep get bash');
  assert.equal(readFileSync(join(web.cwd, 'b.txt'), 'utf8'), 'B\n');
  await (await web.open({ preset: 'minimal' })).turn([
    [call('bash', { command: 'ls' }), call('bash', { command: 'pwd' })],
  ]);
  assert.equal(await overlap(), 'bash | bash');
});
