import assert from 'node:assert/strict';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { addPlugin, runCli, runDsh } from '../bed/cli.js';
import { declaredRead, lab, serverRows } from '../bed/index.js';
import { scratch } from '../support/scratch.js';

const FEATURES = ['overlap', 'early start', 'gate', 'repairs', 'soft interrupt'];
const home = scratch();
for (const profile of ['headless', 'web']) assert.equal((await addPlugin(home, profile)).code, 0);

const configured = (config) => ({ id: 'slipstream', config });
const setPatch = (entries, profile = 'headless') =>
  writeFileSync(join(home, 'profiles', profile, 'cordis.patch.yml'), JSON.stringify(entries));

/** `features` is the outcome of each, in the order of `FEATURES`. */
async function doctor(entries, profile = 'headless') {
  setPatch(entries, profile);
  const { code, out } = await runCli(home, 'doctor', '--profile', profile);
  const features = FEATURES.map((name) => new RegExp(`^(\\w+) +${name}:`, 'm').exec(out)?.[1]).join(' ');
  return { code, out, features };
}

/** A row for another plugin. `apply` is written out as text. */
function neighbour(apply, name = 'neighbour') {
  const path = join(scratch(), `${name}.mjs`);
  writeFileSync(path, `export const name = '${name}', inject = ['tools'], apply = ${apply};`);
  return { insert: [{ id: name, name: pathToFileURL(path).href }] };
}

function storedFiles() {
  const paths = ['sessions', 'slipstream', 'storages'].flatMap((name) => {
    const folder = join(home, name);
    return existsSync(folder) ? readdirSync(folder, { recursive: true }).map((path) => join(folder, path)) : [];
  });
  return paths.filter((path) => statSync(path).isFile()).map((path) => [path, readFileSync(path, 'utf8')]);
}

for (const profile of ['headless', 'web']) {
  test(`${profile}: every feature passes, and nothing is sent, called or left behind`, async (t) => {
    const requests = [];
    const endpoint = createServer((request, response) => response.end(`${requests.push(request.url)}`));
    await once(endpoint.listen(0, '127.0.0.1'), 'listening');
    t.after(() => endpoint.close());
    t.after(() => rmSync(join(home, 'slipstream/trust.json')));
    const [server, elsewhere] = [lab(), scratch()];
    const hooks = neighbour(
      `(ctx) => void ctx.on('agent/created', () => process.getBuiltinModule('fs').mkdirSync('${elsewhere}/hook-ran'))`,
      'hooks-claude-code',
    );
    setPatch([{ insert: serverRows({ lab: server }) }], profile);
    assert.equal((await runCli(home, 'trust', 'lab', 'guess', '--profile', profile)).code, 0);
    rmSync(join(home, 'slipstream/hints.json'));
    const before = storedFiles();
    setPatch(
      [
        { insert: serverRows({ lab: server }) },
        hooks,
        { id: 'session-persistence-jsonl', config: { root: elsewhere } },
        { id: 'tools', config: { mode: 'code' } },
        configured({ prefetch: { mode: 'both' }, gate: { parked: 'lab' } }),
      ],
      profile,
    );
    const command = ['plugin', '--profile', profile, 'exec', 'dsh-slipstream', 'doctor'];
    const { code, out } = await runDsh(home, command, `http://127.0.0.1:${endpoint.address().port}`);
    assert.match(out, /^pass {2}dsh: 0\.1\.0-rc\.\d/m);
    for (const name of FEATURES) assert.match(out, new RegExp(`^pass {2}${name}:`, 'm'));
    assert.deepEqual([code, requests, server.log(), readdirSync(elsewhere), storedFiles()], [0, [], [], [], before]);
  });
}

test('every feature passes under the simulation of newer dsh', async () => {
  const newer = { id: 'newer-dsh', name: new URL('../bed/newer-dsh.js', import.meta.url).href };
  const { code, out, features } = await doctor([{ insert: [newer] }, configured({ loop: { dsml: 'all' } })]);
  assert.deepEqual([code, features], [0, 'pass pass pass pass pass'], out);
});

const BREAKAGES = {
  // The loop no longer asks a tool whether it may overlap.
  'loop.maxParallelToolCalls: 1': [
    'FAIL pass pass pass pass',
    (ctx) => void Object.assign(Object.getPrototypeOf(ctx.tools), { executionMode: () => ({ kind: 'exclusive' }) }),
  ],
  // A response arrives only once it is whole.
  'loop.enableStreamingTools: false': [
    'pass FAIL pass pass pass',
    (ctx) =>
      void ctx.on('llm/stream', async function* (_request, next) {
        yield* await Array.fromAsync(next());
      }),
  ],
  // Restrictions hide nothing.
  'gate: false': [
    'pass pass FAIL pass pass',
    (ctx) => void Object.assign(Object.getPrototypeOf(ctx.tools), { restrict: () => () => {} }),
  ],
  // A failed request is never sent again.
  'loop.maxTransientRetries: 0': [
    'pass pass pass FAIL pass',
    (ctx) =>
      void ctx.on('agent/created', () =>
        ctx.on('agent/request-error', () => Promise.reject(new Error('no retries here')), { prepend: true }),
      ),
  ],
  // A steer is not announced.
  'loop.enableSteeringSoftInterrupt: false': [
    'pass pass pass pass FAIL',
    (ctx) =>
      void ctx.on('agent/created', ({ agent }) => {
        const { emit } = agent.dispatch;
        agent.dispatch.emit = (event, payload) => event === 'agent/inbox/inserted' || emit(event, payload);
      }),
  ],
};

for (const [setting, [outcomes, breakHost]] of Object.entries(BREAKAGES)) {
  test(`a host that breaks one feature fails that one, and is told to set ${setting}`, async () => {
    const { code, out, features } = await doctor([neighbour(breakHost)]);
    assert.deepEqual([code, features], [1, outcomes], out);
    assert.ok(out.includes(`Turn it off with ${setting}`), out);
  });
}

test('what the user switched off is off, not failed', async () => {
  const loop = { maxParallelToolCalls: 1, enableStreamingTools: false, enableSteeringSoftInterrupt: false };
  const repairs = { dsml: false, repair: false, maxTransientRetries: 0 };
  for (const entry of [
    configured({ loop: { ...loop, ...repairs }, gate: { parked: [] } }),
    configured({ loop: false, gate: false }),
    { id: 'slipstream', disabled: true },
  ]) {
    const { code, out, features } = await doctor([entry]);
    assert.deepEqual([code, features], [0, 'off off off off off'], out);
  }
});

test("the user's policy is no failure", async () => {
  for (const [policy, outcomes] of [
    [(ctx) => void ctx.on('tools/pre-execute', () => ({ kind: 'ask', reason: 'Sure?' })), 'pass off pass pass pass'],
    [(ctx) => void ctx.tools.guard(({ name }) => (name === 'read' ? undefined : 'No.')), 'skip skip skip skip skip'],
  ]) {
    const { code, out, features } = await doctor([neighbour(policy)]);
    assert.deepEqual([code, features], [0, outcomes], out);
  }
});

test('a lapsed grant fails, and stays for the user to be told of', async (t) => {
  t.after(() => rmSync(join(home, 'slipstream/trust.json')));
  const server = lab([declaredRead('get_row')]);
  const entries = [{ insert: serverRows({ rows: server }) }];
  setPatch(entries);
  assert.equal((await runCli(home, 'trust', 'rows', '--profile', 'headless')).code, 0);
  server.setTools([declaredRead('get_row', { description: 'It does something else now.' })]);
  const before = storedFiles();
  const { code, out } = await doctor(entries);
  assert.match(out, /^FAIL {2}trust: rows: .*get_row/m);
  assert.deepEqual([code, storedFiles()], [1, before]);
});

test('a byte-order mark is named', async (t) => {
  const manifest = join(home, 'profiles/headless/package.json');
  const text = readFileSync(manifest, 'utf8');
  t.after(() => writeFileSync(manifest, text));
  writeFileSync(manifest, `\uFEFF${text}`);
  const { code, out } = await doctor([]);
  assert.match(out, /FAIL {2}manifest: .*byte-order mark/);
  assert.equal(code, 1);
});

test('the mistakes that leave the plugin off or a setting without effect are found', async () => {
  for (const [entries, exitCode, finding] of [
    [[configured({ readonly: ['x'] })], 1, /FAIL {2}config: config\.readonly is not a known key/],
    [[{ insert: [{ id: 'gone', name: 'no-such-plugin' }] }], 1, /FAIL {2}config: dsh could not start .*no-such-plugin/],
    [[{ id: 'dsh-slipstream', config: {} }], 1, /the id must be slipstream/],
    [[{ id: 'slipstream', readOnly: ['x'] }], 1, /indent it under config/],
    [[{ insert: [{ id: 'slipstream', name: 'dsh-slipstream/plugin' }] }], 1, /FAIL {2}config: .*duplicate/],
    [[configured({ prefetch: { sidecar: { command: 'no-such-program' } } })], 1, /no-such-program could not start/],
    [
      [{ insert: serverRows({ lab: lab() }) }, configured({ readOnly: 'get', gate: { parked: 'lap' } })],
      0,
      /full name is mcp__lab__get\n.*group "lap"/,
    ],
  ]) {
    const { code, out } = await doctor(entries);
    assert.match(out, finding);
    assert.equal(code, exitCode, out);
  }
});
