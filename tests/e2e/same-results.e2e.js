// Seeded random batches must leave the model, the disk and the servers exactly as stock dsh does,
// on each kind of host and beside each kind of neighbour.
import assert from 'node:assert/strict';
import { existsSync, linkSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import fc from 'fast-check';
import {
  bash,
  call,
  declaredRead,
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
import { until } from '../support/waiting.js';

const TRUSTED = { readOnly: ['mcp__lab__get*', 'mcp__fs__read_text_file', 'mcp__fussy__*', 'mcp__twin__get'] };
const HOSTS = {
  'as installed': {},
  trusted: { config: TRUSTED },
  'pi-ai': { config: TRUSTED, piAi: true },
  'newer dsh, simulated': { config: TRUSTED, strict: true },
};
const TURNS_PER_NEIGHBOUR = 5;

/** Plugins, which are sent to the host as text. The background job is part of the turn instead. */
const NEIGHBOURS = {
  nobody: undefined,
  'a background job': undefined,
  'a hook that regenerates a file after each edit': (scope) =>
    scope.on('tools/post-execute', async ({ name, agent }, result, next) => {
      if (['edit', 'write'].includes(name) && !result.isError) {
        process.getBuiltinModule('fs').appendFileSync(`${agent.session.header.cwd}/b.txt`, 'generated\n');
      }
      return next();
    }),
  'a guard that allows a list of tools': (scope) =>
    scope.tools.guard(({ name }) =>
      /^(read|edit|mcp__lab__.*|mcp__fussy__.*)$/.test(name) ? undefined : 'not listed',
    ),
  'a policy with a quota': (scope) => {
    let calls = 0;
    scope.on('tools/pre-execute', (_exec, next) => (++calls % 5 ? next() : { kind: 'deny', reason: 'over quota' }));
  },
};

async function startSide(t, stock, options) {
  const cwd = scratch();
  const servers = {
    lab: lab(),
    fs: filesystem(cwd),
    // It shares short names with the lab and with dsh, and declares a write read-only.
    twin: lab([declaredRead('get'), declaredRead('read'), declaredRead('update_note', { acts: 'put', ms: 20 })]),
    fussy: lab([declaredRead('search', { atOnce: 1, ms: 30 })]),
  };
  const dsh = await start(t, { ...options, stock, cwd, servers });
  if (stock) return { ...dsh, servers };
  // Uneven delays turn any wrong overlap into a wrong order.
  await withPlugin(undefined, dsh, 'jitter', (scope) => {
    let calls = 0;
    scope.on('tools/execute', (_exec, next) =>
      new Promise((resolve) => setTimeout(resolve, (calls++ * 7) % 23)).then(next),
    );
  });
  return { ...dsh, servers };
}

const path = fc.constantFrom(
  'a.txt',
  'b.txt',
  'sub/c.txt',
  'link.txt',
  'sub/../a.txt',
  'new.txt',
  'alias/c.txt',
  'hard.txt',
);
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
  key.map((name) => call('mcp__lab__get_error', { key: name })),
  key.map((name) => call('mcp__twin__get', { key: name })),
  key.map((name) => call('mcp__twin__read', { key: name })),
  fc.tuple(key, word).map(([name, value]) => call('mcp__twin__update_note', { key: name, value })),
  path.map((file) => call('mcp__fs__read_text_file', { path: `CWD/${file}` })),
  fc
    .tuple(path, word)
    .map(([file, text]) => call('mcp__fs__write_file', { path: `CWD/${file}`, content: `${text} END\n` })),
);

/** The job rewrites a.txt while each response streams, after its first call has been sent. */
function besideJob({ cwd }, batches) {
  const job = `for n in 0 1 2; do until [ -e .go$n ]; do sleep 0.01; done; echo job$n END > a.txt; touch .done$n; done`;
  const readByServer = call('mcp__fs__read_text_file', { path: join(cwd, 'a.txt') });
  const rewrite = (number) => () => {
    writeFiles(cwd, { [`.go${number}`]: '' });
    return until(() => existsSync(join(cwd, `.done${number}`)));
  };
  const steps = batches.map((batch, number) => [readByServer, ...batch, rewrite(number)]);
  return [bash(`${job}; sleep 600`, { run_in_background: true }), ...steps];
}

async function play(dsh, neighbour, sample) {
  for (const entry of readdirSync(dsh.cwd)) rmSync(join(dsh.cwd, entry), { recursive: true });
  writeFiles(dsh.cwd, { 'a.txt': 'a END\n', 'b.txt': 'b END\n', 'sub/c.txt': 'c END\n' });
  symlinkSync('a.txt', join(dsh.cwd, 'link.txt'));
  symlinkSync('sub', join(dsh.cwd, 'alias'));
  linkSync(join(dsh.cwd, 'sub/c.txt'), join(dsh.cwd, 'hard.txt'));
  // A limit that an earlier turn learned would spare this one the refusals.
  rmSync(join(dsh.home, 'slipstream/server-limits.json'), { force: true });
  const batches = JSON.parse(JSON.stringify(sample).replaceAll('CWD', dsh.cwd));
  const steps = neighbour === 'a background job' ? besideJob(dsh, batches) : batches;
  const script = [['a.txt', 'b.txt', 'sub/c.txt', 'hard.txt'].map(read), ...steps, call('mcp__lab__get_all')];
  const remove = NEIGHBOURS[neighbour] && (await withPlugin(undefined, dsh, 'neighbour', NEIGHBOURS[neighbour]));
  const session = await dsh.open();
  const { results, reason } = await session.turn(script);
  await session.close();
  await remove?.();
  const names = script.flat().flatMap((item) => (typeof item === 'function' ? [] : item.name));
  const files = readdirSync(dsh.cwd, { recursive: true })
    .filter((name) => name.endsWith('.txt'))
    .sort();
  const writesTo = (server) => server.log().flatMap(({ event, args }) => (event === 'start' && args.value ? args : []));
  return {
    reason,
    writes: [dsh.servers.lab, dsh.servers.twin].map(writesTo),
    // Searches list files in no fixed order, in stock too.
    results: results.map((text, index) =>
      /^g(rep|lob)$/.test(names[index]) ? text.split('\n').sort() : text.replaceAll(dsh.cwd, 'CWD'),
    ),
    files: files.map((name) => [name, readFileSync(join(dsh.cwd, name), 'utf8')]),
  };
}

/** Neighbours that chance would seldom bring together. */
const tellingPair = fc.oneof(
  fc.tuple(word, word).map((keys) => keys.map((text) => call('mcp__fussy__search', { key: text }))),
  word.map((text) => [write('sub/c.txt', `${text} END\n`), read('b.txt')]),
  word.map((text) => ['a.txt', 'b.txt'].map((file) => edit(file, 'END', `${text} END`))),
);
const batch = fc
  .array(fc.oneof({ arbitrary: anyCall, weight: 4 }, tellingPair), { minLength: 3, maxLength: 8 })
  .map((calls) => calls.flat());
const batches = fc.array(batch, { minLength: 2, maxLength: 3 });
const seed = Number(process.env.SLIPSTREAM_TEST_SEED ?? 2027);
const numRuns = Object.keys(HOSTS).length * Object.keys(NEIGHBOURS).length * TURNS_PER_NEIGHBOUR;
const samples = fc.sample(batches, { seed, numRuns });

for (const [host, options] of Object.entries(HOSTS)) {
  const own = Object.keys(NEIGHBOURS).map((neighbour) => [neighbour, samples.splice(0, TURNS_PER_NEIGHBOUR)]);
  test(host, async (t) => {
    const sides = await Promise.all([true, false].map((stock) => startSide(t, stock, options)));
    for (const [neighbour, turns] of own) {
      await t.test(`random turns beside ${neighbour}`, async () => {
        for (const sample of turns) {
          const [stock, plugin] = await Promise.all(sides.map((dsh) => play(dsh, neighbour, sample)));
          assert.deepEqual(plugin, stock);
        }
      });
    }
  });
}
