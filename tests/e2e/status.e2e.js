// `/slipstream` in the web profile, whose closed row shows about 95 characters.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { call, declaredRead, lab, manyTools, start, withPlugin, writeFiles } from '../bed/testing.js';
import { slipstream } from '../bed/trust.js';
import { scratch } from '../support/scratch.js';
import { until } from '../support/waiting.js';

const undeclared = (name) => declaredRead(name, { annotations: undefined });
const writer = declaredRead('put', { annotations: { readOnlyHint: false } });
const servers = {
  docs: lab([declaredRead('get'), declaredRead('echo'), writer, ...manyTools(30)]),
  hub: lab(['list_issues', 'create_issue'].map(undeclared)),
  chrome: lab(['list_pages', 'browser_snapshot'].map((name) => declaredRead(name))),
};
const dsh = await start(undefined, { profile: 'web', servers, config: { gate: { parked: ['docs'] } } });
const closedRow = async (session, line = '') => (await slipstream(session, line)).replace(/\s+/g, ' ').slice(0, 95);

async function freshChat() {
  writeFiles(dsh.home, {
    'slipstream/trust.json': '{"version":1,"data":[]}',
    'slipstream/untrusted.json': '{"version":1,"data":[]}',
  });
  const session = await dsh.open();
  await session.turn(['Hello.']);
  return session;
}

test('each next step helps, parked tools count, and a browser server is never advised', async () => {
  const session = await freshChat();
  assert.match(await slipstream(session, ''), /1 of 37 read-only \(0 trusted, 1 overlapping[\s\S]*Parked groups: docs/);
  const steps = [];
  for (let next; steps.length < 5; ) {
    next = /next: \/slipstream (.*?)\./.exec(await closedRow(session))?.[1];
    if (!next) break;
    steps.push(next);
    assert.match(await slipstream(session, next), /^Trusted \d/);
  }
  assert.deepEqual(steps, ['trust docs', 'trust hub likely']);
  assert.match(
    await slipstream(session, ''),
    /^Saved 0\.0 s · [\d,]+ characters parked · nothing to do[\s\S]*3 of 37 read-only \(3 trusted/,
  );
  await slipstream(session, 'trust docs guess');
  assert.doesNotMatch(await slipstream(session, ''), /no allowed tool|until you allow/);
});

test('the closed row warns of a trusted tool that writes', async () => {
  const session = await freshChat();
  assert.match(await closedRow(session, 'trust docs put guess'), /^Warning: trusted, but may write: put/);
  assert.match(await closedRow(session), /^Warning: trusted put may write .* next: \/slipstream untrust docs put\./);
});

test('the way back from trust covers only the tools that were named', async () => {
  const session = await freshChat();
  assert.match(await slipstream(session, 'trust docs put'), /\nTo make them run alone: \/slipstream untrust docs put$/);
  assert.match(await slipstream(session, 'trust docs'), /\nTo make them run alone: \/slipstream untrust docs$/);
});

test('a mistaken command is answered with one that helps', async () => {
  const session = await freshChat();
  for (const name of ['doctor', 'disable']) {
    const command = `dsh plugin --profile \\w+ exec dsh-slipstream ${name}$`;
    assert.match(await slipstream(session, name), new RegExp(`^${name} runs in a terminal: ${command}`));
  }
  assert.doesNotMatch(await slipstream(session, 'trust nope'), /--all/);
  assert.match(await slipstream(session, 'trust all'), /Nearest: --all/);
});

test('status names other policy, what it turned off, and a server whose limit was lowered', async (t) => {
  const limit = { server: 'docs', atOnce: 1, until: Date.now() + 86_400_000, relapses: 0 };
  writeFiles(dsh.home, { 'slipstream/server-limits.json': JSON.stringify({ version: 1, data: [limit] }) });
  const session = await freshChat();
  await withPlugin(t, dsh, 'audit', (scope) => scope.on('tools/pre-execute', (_exec, next) => next()));
  const status = await slipstream(session, '');
  assert.match(
    status,
    /Other policy: audit\.\n.*only the tools that you listed or trusted overlap; a write overlaps nothing/,
  );
  assert.match(
    status,
    /0 of 37 read-only[\s\S]*Limit: docs gets 1 call at once until \d{4}-\d\d-\d\d, as it refused more/,
  );
});

test('status counts repairs by kind, and puts a failure in the closed row', async (t) => {
  const own = await start(t, { profile: 'web', expectsFault: true });
  const session = await own.open();
  await session.turn([call('Glob', { pattern: '*.md' }), 'Done.']);
  assert.match(await slipstream(session, ''), /Repairs: [\w ]+ ×1\./);
  await own.inHost(({ agent }, id) => {
    Object.defineProperty(agent(id), 'lastStepMetrics', {
      configurable: true,
      set: () => process.getBuiltinModule('assert').fail('broken'),
    });
  }, session.id);
  await session.turn(['Hello.']);
  assert.match(await closedRow(session), /^Failed: metrics is off .*see below/);
});

test('help lists every command in the closed row, the config file and how to disable', async () => {
  const session = await freshChat();
  assert.match(
    await closedRow(session, 'help'),
    /status \| report \| scan \| trust \| untrust \| groups \| park \| mount \| help/,
  );
  const help = await slipstream(session, 'help');
  assert.ok(help.includes(`Config: ${join(dsh.home, 'cordis.patch.yml')}\n`));
  assert.match(help, /dsh plugin --profile web exec dsh-slipstream disable$/);
  for (const line of ['help', 'scan', '', 'trust --all']) {
    assert.deepEqual(
      (await slipstream(session, line)).split('\n').filter((row) => row.length > 98),
      [],
    );
  }
});

test('subcommands take any case and suggest the nearest, and a full-width comma separates', async () => {
  const session = await freshChat();
  assert.match(await slipstream(session, 'PARK hub，chrome'), /^This is for this chat only\. Parked .*hub, chrome/);
  assert.match(await slipstream(session, 'Mount docs、hub'), /^This is for this chat only\. Mounted/);
  assert.deepEqual((await slipstream(session, 'groups')).match(/^\w+(?=: parked)/gm), ['chrome']);
  assert.match(await slipstream(session, 'trsut docs'), /Did you mean trust\?/);
  assert.match(await slipstream(session, 'report --html "my, page.html"'), /my, page\.html$/);
});

test("the language follows dsh's setting while it runs, and the model's text stays the same", async (t) => {
  const session = await freshChat();
  const toolsSent = async () => (await dsh.turn(['Hello.'])).requests[0].body.tools;
  const inEnglish = await toolsSent();
  const prefer = (preference) =>
    dsh.inHost(({ ctx }, chosen) => ctx.get('settings').update('locale', { preference: chosen }), preference);
  t.after(() => prefer('en'));
  await prefer('zh');
  assert.match(await slipstream(session, ''), /^已节省 0\.0 s .* 下一步：\/slipstream trust docs/);
  assert.match(await slipstream(session, 'scan'), /^3 个 MCP 服务器/);
  assert.deepEqual(await toolsSent(), inEnglish);
});

test('a chat with no message shows the answer in a card, which takes more commands and closes at the first turn', async (t) => {
  await dsh.inHost(({ ctx, notes }) => {
    const questions = ctx.get('userQuestions');
    const { provider } = questions;
    notes.cards = [];
    notes.restore = () => Object.assign(questions, { provider });
    questions.provider = { ask: (request) => new Promise((answer) => notes.cards.push({ request, answer })) };
  });
  t.after(() => dsh.inHost(({ notes }) => void notes.restore()));
  const cards = () =>
    dsh.inHost(({ notes }) =>
      notes.cards.map(({ request }) => [request.questions[0].detail.trim(), request.signal.aborted]),
    );
  const type = (custom) =>
    dsh.inHost(({ notes }, text) => notes.cards.at(-1).answer({ answers: [{ custom: text }] }), custom);
  const session = await dsh.open();
  await slipstream(session, '');
  await type('/slipstream groups');
  await until(async () => (await cards()).length === 2);
  await type('Fix my build');
  await until(async () => (await cards()).length === 3);
  await session.turn(['Hello.']);
  await slipstream(session, '');
  const shown = await cards();
  assert.match(
    shown.map(([text]) => text.split('\n')[0]).join('|'),
    /^[^|]*Saved[^|]*\|\w+: (parked|mounted)[^|]*\|This was not sent[^|]*$/,
  );
  assert.match(shown[2][0], /Fix my build/);
  assert.equal(shown[2][1], true);
});

test("a config error names the profile's file", async (t) => {
  const home = scratch();
  const row = { id: 'slipstream', name: new URL('../../dist/plugin.js', import.meta.url).href, config: { loop: 3 } };
  const broken = await start(t, { home, profile: 'web', stock: true, expectsFault: true });
  const file = join(home, 'profiles/web/cordis.patch.yml');
  writeFileSync(file, JSON.stringify([{ insert: [row] }]));
  await until(() => broken.output().includes('the plugin is off'));
  const answer = await slipstream(await broken.open(), 'scan');
  assert.equal(
    answer,
    `Slipstream: the plugin is off: config.loop must be a mapping or false, received 3. Correct it in ${file}`,
  );
});
