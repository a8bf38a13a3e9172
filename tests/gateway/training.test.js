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

function logOf(events, header) {
  return [{ type: 'session', version: 0, id: 's', ...header }, ...events.map((event, seq) => ({ seq, ...event }))];
}

function libraryEvents({ events }) {
  const rows = events.flatMap(({ text: words, calls }) => {
    if (!calls) return said(words);
    const blocks = calls.map(({ name, args }, id) => asked(id, name, args));
    return [replied(...blocks), ...calls.map(({ result }, id) => answered(id, result))];
  });
  return [
    { type: 'request/header', data: { header: { tools: LIBRARY_TOOLS.map(({ prefetch, ...tool }) => tool) } } },
    ...rows,
  ];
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

test('a log gives the words of the human and the calls that were answered', () => {
  const events = [
    said('Project rules', 'plugin'),
    said('First'),
    said('Second'),
    { type: 'tool-call-chunks', seq0: 3, data: { args: ['{"a"', ':1', '}'] } },
    replied(
      asked('a', 'tool_gate', { action: 'call', tool: 'inner', arguments: { id: 1 } }),
      asked('b', 'tool_gate', { action: 'status' }),
      { ...asked('c', 'broken'), arguments: '{"id":' },
      asked('d', 'never_ran', {}),
    ),
    answered('a', 'one'),
    {
      type: 'tool/result',
      data: { message: { role: 'tool', source: { callId: 'b' }, content: text('two'), isError: true } },
    },
    answered('c', 'bad JSON'),
    { ...said('A summary'), surfaceOp: { op: 'replace', start: 0, end: 2 } },
    replied(),
  ];
  const calls = [
    { name: 'inner', args: { id: 1 }, result: 'one', isError: false },
    { name: 'tool_gate', args: { action: 'status' }, result: 'two', isError: true },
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
