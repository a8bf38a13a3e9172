import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import zlib from 'node:zlib';
import { scratch } from '../support/scratch.js';
import { source } from '../support/source.js';
import { LIBRARY_TOOLS, librarySession, librarySessions } from './library.js';
import { gatewayFor, jsonLines, play, runCli, writeTraces } from './support.js';

const { readEpisodes } = await source('lib/gateway/training/read-history.ts');
const { isBetter } = await source('lib/gateway/training/train.ts');
const hasZstd = 'zstdCompressSync' in zlib;

const text = (words) => [{ type: 'text', text: words }];
const said = (words, kind = 'user') => ({
  type: 'user/message',
  data: { role: 'user', source: { kind }, content: text(words) },
});
const asked = (id, name, args) => ({ type: 'tool-call', id, name, arguments: JSON.stringify(args) });
const replied = (...content) => ({ type: 'assistant/message', data: { message: { role: 'assistant', content } } });
const answered = (toolCallId, result) => ({
  type: 'tool/result',
  data: { message: { role: 'user', content: [{ type: 'tool-result', toolCallId, content: text(result) }] } },
});

/** In the form of newer dsh. */
const failed = (callId, code) => ({
  type: 'tool/result',
  data: { message: { role: 'tool', source: { callId }, content: text('no'), isError: true }, error: code && { code } },
});
const declared = (...tools) => ({ type: 'request/header', data: { header: { tools } } });
const gateListing = (lines) => ({
  name: 'tool_gate',
  description: `These are parked: use call.\n${lines}`,
  parameters: {},
});
const viaGate = (id, tool) => asked(id, 'tool_gate', { action: 'call', tool });
const namesCalled = (events) => stepsOf(jsonLines(logOf(events))).flatMap(({ calls }) => calls.map(({ name }) => name));

function logOf(events, header) {
  return [{ type: 'session', version: 0, id: 's', ...header }, ...events.map((event, seq) => ({ seq, ...event }))];
}

function libraryEvents({ events }) {
  const rows = events.flatMap(({ text: words, calls }) => {
    if (!calls) return said(words);
    const blocks = calls.map(({ name, args }, id) => asked(id, name, args));
    return [replied(...blocks), ...calls.map(({ result }, id) => answered(id, result))];
  });
  return [declared(...LIBRARY_TOOLS), ...rows];
}

function write(path, content) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  return path;
}

const logPath = (home, id, suffix = '') => join(home, 'sessions', '--project--', id, `session.jsonl${suffix}`);
const stepsOf = (content, name = 'session.jsonl') => readEpisodes(write(join(scratch(), name), content))[0].steps;

function homeWithLogs() {
  const home = scratch();
  for (const session of librarySessions(15)) write(logPath(home, session.id), jsonLines(logOf(libraryEvents(session))));
  return home;
}

test("trains on dsh's logs by default, and a gateway then predicts at once", async (t) => {
  const home = homeWithLogs();
  const { stdout, stderr } = runCli(home, ['train']);
  assert.match(
    stdout,
    /Learned from 12 sessions and held back 3\..*\n.*online\): 0 of 15 .*\n.*candidate: 15 of 15 .*\nPromoted/,
  );
  assert.match(stderr, /Learning: file 1 of 15/);
  const session = librarySession(99);
  const predictions = await play(await gatewayFor(t, home, LIBRARY_TOOLS), session);
  assert.deepEqual(predictions[2][0].arguments, { number: session.loans[0] });
});

test('a candidate that is no better is dropped', () => {
  const home = scratch();
  runCli(home, ['train', writeTraces(librarySessions(40))]);
  const models = () => readdirSync(join(home, 'slipstream', 'models'));
  const before = models();
  const { stdout, status } = runCli(home, ['train', writeTraces(librarySessions(10, 100))]);
  assert.match(stdout, /not better, so trained-.* stays active/);
  assert.deepEqual([status, models()], [0, before]);
});

test('a second promotion keeps the first, and names the tools left behind', () => {
  const home = scratch();
  runCli(home, ['train', writeTraces(librarySessions(10))]);
  const renamed = JSON.parse(JSON.stringify(librarySessions(10)).replaceAll('get_loan', 'read_loan'));
  assert.match(runCli(home, ['train', writeTraces(renamed)]).stdout, /as trained-[\d-]+-2\.\n.* knew: get_loan\n/);
});

test("a fork's seed is context, and is not learned again", async (t) => {
  const home = homeWithLogs();
  const events = libraryEvents(librarySession(1));
  write(logPath(home, 'fork'), jsonLines(logOf(events, { parentSession: 'library-1', seedLength: 6 })));
  write(logPath(home, 'idle-fork'), jsonLines(logOf(events, { seedLength: events.length })));
  runCli(home, ['train']);
  assert.equal((await (await gatewayFor(t, home, [])).ask('gw_stats')).model.steps, 15 * 6 + 4);
});

test('a newer fork is inherited up to its tagged marker, and a resume inherits nothing', () => {
  const marker = (data = {}) => ({ type: 'session/end-seed', data });
  const inherited = (header, ...events) => stepsOf(jsonLines(logOf(events, header))).map((step) => step.isInherited);
  const [tagged, step] = [marker({ inherited: true }), replied()];
  assert.deepEqual(inherited({ isSeeded: true }, step, marker(), step, tagged, step, marker(), step), [
    true,
    true,
    false,
    false,
  ]);
  assert.deepEqual(inherited({ isSeeded: true }, step, marker(), step, marker(), step), [true, false, false]);
  assert.deepEqual(inherited({ isSeeded: false }, step, marker(), step), [false, false]);
});

test("only the newest generation of a session's log is read", () => {
  const home = homeWithLogs();
  for (const session of librarySessions(15)) {
    const pathOf = (generation) => logPath(home, session.id).replace('.jsonl', `.v${generation}.jsonl`);
    write(pathOf(10), jsonLines(logOf(libraryEvents(session))));
    for (const path of [pathOf(2), logPath(home, session.id)]) write(path, 'an older generation\n');
  }
  for (const paths of [[], [join(home, 'sessions')]]) {
    const { stdout, stderr } = runCli(home, ['train', ...paths]);
    assert.match(stdout, /Learned from 12 sessions and held back 3/);
    assert.doesNotMatch(stderr, /Skipped/);
  }
});

test("a call through the gate is learned under its tool's full name", () => {
  const found = JSON.stringify({ name: 'mcp__huge__scan', parameters: {} });
  const written = ['get', 'Get', 'scan', 'ig5_run', 'mcp__huge__other'];
  const events = [
    declared(gateListing('huge (900 tools)\nig5: ig5_run\nlab: get(key, scan?) put')),
    replied(asked('f', 'tool_gate', { action: 'find', query: 'scan' })),
    answered('f', `${found}\n\nSome guidance.`),
    replied(...written.map((tool) => viaGate(tool, tool))),
    ...written.map((tool) => answered(tool, 'ok')),
  ];
  assert.deepEqual(namesCalled(events), [
    'mcp__lab__get',
    'mcp__lab__get',
    'mcp__huge__scan',
    'ig5_run',
    'mcp__huge__other',
  ]);
});

test('a call that reached no tool is not learned', () => {
  const calls = [
    viaGate('mistyped', 'gte'),
    viaGate('ambiguous', 'list'),
    asked('short', 'get', {}),
    asked('made up', 'mcp__lab__gte', {}),
    asked('gate', 'tool_gate', { action: 'mount' }),
    ...['invalid', 'rejected', 'ran'].map((id) => asked(id, 'mcp__lab__get', {})),
  ];
  const events = [
    declared(gateListing('lab: get list\nshop: list')),
    replied(...calls),
    { type: 'approval/asked', data: { id: 'q', callId: 'rejected' } },
    { type: 'approval/decided', data: { id: 'q', outcome: 'rejected' } },
    ...calls.map(({ id }) => failed(id, id === 'invalid' && 'INVALID_ARGS')),
  ];
  assert.deepEqual(namesCalled(events), ['mcp__lab__get']);
});

test('only the tools that are allowed for guesses are scored, by the config or by a grant', () => {
  const grant = { server: 's', identity: 'i', tool: 'get_loan', definition: 'd', hinted: true, guess: true };
  for (const [file, data] of [
    ['guessable-tools.json', ['get_loan', 'never_called']],
    ['trust.json', [grant, { ...grant, tool: 'get_member', guess: false }]],
  ]) {
    const home = homeWithLogs();
    write(join(home, 'slipstream', file), JSON.stringify({ version: 1, data }));
    assert.match(runCli(home, ['train']).stdout, /for the 1 tool allowed for guesses:\n.* 0 of 6 .*\n.* 6 of 6 calls/);
  }
});

test('a few more hits do not buy much more waste', () => {
  const current = { hits: 30, waste: 10 };
  assert.deepEqual(
    [
      [33, 30],
      [33, 14],
      [30, 5],
      [30, 10],
      [0, 0],
    ].map(([hits, waste]) => isBetter({ hits, waste }, current)),
    [false, true, true, false, false],
  );
});

test('train and switch-model speak Chinese too', () => {
  const [home, env] = [homeWithLogs(), { LC_ALL: 'zh_CN.UTF-8' }];
  assert.match(runCli(home, ['train'], { env }).stdout, /^已从 12 个会话中学习.*\n.*当前模型/);
  assert.match(runCli(home, ['switch-model'], { env }).stdout, /^已从 trained-.* 换成 online。/);
});

test('a log gives the words of the human and the calls that were answered', () => {
  const events = [
    declared(gateListing('lab: inner')),
    said('Project rules', 'plugin'),
    said('First'),
    said('Second'),
    { type: 'tool-call-chunks', seq0: 3, data: { args: ['{"a"', ':1', '}'] } },
    replied(
      asked('a', 'tool_gate', { action: 'call', tool: 'inner', arguments: { id: 1 } }),
      asked('b', 'mcp__lab__inner', {}),
      { ...asked('c', 'broken'), arguments: '{"id":' },
      asked('d', 'never_ran', {}),
    ),
    answered('a', 'one'),
    failed('b'),
    answered('c', 'bad JSON'),
    { ...said('A summary'), surfaceOp: { op: 'replace', start: 0, end: 2 } },
    replied(),
  ];
  const calls = [
    { name: 'mcp__lab__inner', args: { id: 1 }, result: 'one', isError: false },
    { name: 'mcp__lab__inner', args: {}, result: 'no', isError: true },
  ];
  assert.deepEqual(stepsOf(`${jsonLines(logOf(events))}{"type":"user/mes`), [
    { userMessage: 'First\nSecond', calls, isInherited: false },
    { userMessage: undefined, calls: [], isInherited: false },
  ]);
  assert.equal(stepsOf(jsonLines(logOf(events, { origin: 'subagent' })))[0].userMessage, undefined);
});

test('reads every zstd frame, wherever the last is torn', { skip: !hasZstd }, () => {
  const records = logOf(libraryEvents(librarySession(1)));
  const params = { [zlib.constants.ZSTD_c_checksumFlag]: 1 };
  const frames = records.map((record) => zlib.zstdCompressSync(jsonLines([record]), { params }));
  const bytes = Buffer.concat(frames);
  const steps = stepsOf(jsonLines(records));
  assert.deepEqual(stepsOf(bytes, 'session.jsonl.zstd'), steps);
  for (let cut = 1; cut <= frames.at(-1).length; cut++) {
    assert.deepEqual(stepsOf(bytes.subarray(0, -cut), 'session.jsonl.zstd').slice(0, 5), steps.slice(0, 5));
  }
});

test('a Node without zstd says so', { skip: hasZstd }, () => {
  const home = homeWithLogs();
  write(logPath(home, 'packed', '.zstd'), '');
  assert.match(runCli(home, ['train']).stderr, /compressed with zstd, which Node \S+ cannot read; use Node 22\.15/);
});

test('reads traces that are gzipped, or saved with a byte-order mark, CRLF and blank lines', () => {
  const lines = jsonLines(librarySessions(2));
  const expected = stepsOf(lines);
  assert.equal(expected.length, 6);
  assert.deepEqual(stepsOf(zlib.gzipSync(lines), 'traces.jsonl.gz'), expected);
  assert.deepEqual(stepsOf(`\uFEFF${lines.replaceAll('\n', '\r\n\r\n')}`), expected);
});

test('a damaged log found in a folder is skipped with a message', () => {
  const home = homeWithLogs();
  write(logPath(home, 'damaged'), `${jsonLines(logOf([]))}oops\n`);
  const { stdout, stderr } = runCli(home, ['train']);
  assert.match(stderr, /Skipped .*damaged.session\.jsonl, line 2: it is not JSON/);
  assert.match(stdout, /Promoted/);
});

test('bad input stops training with its cause, and stores nothing', () => {
  const home = scratch();
  const good = librarySessions(12);
  const cases = [
    [[], /found no session logs or traces in .*sessions/],
    [[join(home, 'absent')], /absent does not exist/],
    [[writeTraces(good.slice(0, 9))], /needs at least 10 sessions with tool calls, found 9/],
    [
      [writeTraces([...good, { events: [{ type: 'assistant', calls: [{}] }] }])],
      /line 13: events\[0\]\.calls\[0\]\.name must be a string/,
    ],
    [[writeTraces([{ events: [{ type: 'human' }] }])], /line 1: events\[0\]\.type must be user or assistant/],
    [[write(join(scratch(), 'plain.jsonl.gz'), jsonLines(good))], /plain\.jsonl\.gz: it cannot be decompressed/],
  ];
  for (const [paths, message] of cases) {
    const { stderr, status } = runCli(home, ['train', ...paths]);
    assert.match(stderr, message);
    assert.equal(status, 1);
  }
  assert.equal(existsSync(join(home, 'slipstream')), false);
});
