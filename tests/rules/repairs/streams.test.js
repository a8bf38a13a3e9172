// The rules that judge how a stream went: its failure, its last events and its repetition.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { source } from '../../support/source.js';

const { isPassingFault } = await source('lib/rules/repairs/failures.ts');
const { createIdSplitter, readEnding } = await source('lib/rules/repairs/frames.ts');
const { createLoopWatch } = await source('lib/rules/repairs/loops.ts');

test('a gateway’s fault is told from a refusal, a bad key and a bad request', () => {
  const passing = [
    [200, 'stream_read_error'],
    [200, 'Provider finish_reason: abort'],
    [200, 'The upstream took too long to respond'],
    [200, 'invalid_request_error: status 502 from upstream'],
    [200, 'Unexpected token o in JSON'],
    [200, '服务器繁忙'],
    [408, ''],
    [424, 'Bad Gateway'],
    [500, 'authentication service crashed'],
    [503, '当前分组上游负载已饱和'],
    [undefined, 'Overloaded'],
  ];
  const lasting = [
    [200, 'model stopped: content_filter'],
    [200, 'Provider finish_reason: SAFETY'],
    [200, 'model stopped: eos'],
    [200, 'Content Exists Risk'],
    [200, 'The model refused to answer'],
    [200, 'Incorrect API key provided'],
    [200, 'The model `x` does not exist'],
    [200, 'This prompt is too long'],
    [200, '账户余额不足'],
    [400, 'max_tokens must be at most 500'],
    [403, 'Service Unavailable in your region'],
    [500, 'insufficient balance'],
    [undefined, 'No API key for provider'],
  ];
  const isPassing = ([status, message]) => isPassingFault({ code: 'PI_AI_ERROR', status, message });
  assert.deepEqual([...passing, ...lasting].filter(isPassing), passing);
});

const events = (...frames) => frames.map((frame) => `data: ${JSON.stringify(frame)}\n\n`).join('');
const FINISHED = { choices: [{ finish_reason: 'stop' }] };

test('an end marker is missing only after a finish reason, in either protocol', () => {
  const missing = (tail) => readEnding(tail).missingEvent;
  const stopped = { type: 'message_delta', delta: { stop_reason: 'end_turn' } };
  assert.match(missing(`ontent":"cut"}\n\n${events(FINISHED, { usage: {} })}`), /\[DONE]/);
  assert.match(missing(`${events(FINISHED)}data: [DONE]`), /\[DONE]/);
  assert.match(missing(events(stopped)), /message_stop/);
  for (const tail of [
    `${events(FINISHED)}data: [DONE]\r\n\r\n`,
    events(stopped, { type: 'message_stop' }),
    events(FINISHED, { choices: [{ delta: { tool_calls: [{ index: 1 }] } }] }),
    events({ choices: [{ finish_reason: null, delta: { content: events(FINISHED) } }] }),
  ])
    assert.equal(missing(tail), undefined);
});

test('an error counts in any usual shape, but not when it is empty, quoted or after the finish', () => {
  for (const tail of [
    events({ error: { message: 'gone', code: '502' } }, FINISHED),
    events({ choices: [{ error: { message: 'gone' }, finish_reason: 'error' }] }),
    events({ code: 500, msg: 'gone' }),
    'event: error\ndata: gone\n\n',
  ])
    assert.match(readEnding(tail).error.message, /^gone/);
  for (const tail of [
    events({ error: { message: '', code: 0 } }),
    events({ choices: [{ delta: { content: '{"error":"gone"}' } }] }),
    events(FINISHED, { error: 'gone' }),
  ])
    assert.equal(readEnding(tail).error, undefined);
});

test('a repeated id is taken off a new call, and left on a call that goes on', () => {
  const delta = (index, args, ...id) =>
    events({ choices: [{ delta: { tool_calls: [{ index, id: id[0], function: { name: 'a', arguments: args } }] } }] });
  const sameCall = delta(0, '', 'x') + delta(0, '{', 'x') + delta(1, '"a":1}', 'x');
  assert.equal(createIdSplitter()(sameCall + delta(2, '', 'x')), sameCall + delta(2, ''));
});

/** Where the watch fires in 40,000 characters of `next(count, pick)`, if it does. `pick` is a seeded random choice. */
function cutAt(channel, next) {
  const isLooping = createLoopWatch(channel);
  let seed = 7;
  const pick = (choices) => {
    seed = (seed * 48_271) % 2_147_483_647;
    return choices[seed % choices.length];
  };
  for (let count = 0, length = 0; length < 40_000; count++) {
    const piece = next(count, pick);
    length += piece.length;
    if (isLooping(channel === 'arguments' ? JSON.stringify(piece).slice(1, -1) : piece)) return length;
  }
  return undefined;
}

const sentences = (count) =>
  Array.from({ length: count }, (_, n) => `Maybe the cause is number ${n}, so I look again. `);
const LOOPS = {
  'one word': () => 'the ',
  'one mark': () => '!',
  'line breaks': () => '\n',
  'mixed white space': (_, pick) => pick(['\n', '  ', '\t']),
  emoji: () => '✅🎉',
  'closing tags': (_, pick) => pick(['</think>\n', '</answer>\n']),
  'a call with commas': () => 'retry(a,b);\n',
  'a sentence with a number': () => 'Step 1, read the file.\n',
  'wrapped prose': (count) => ['Well, if that is so, the cache\n', 'is stale, and I must look.\n'][count % 2],
  'a statement': () => '\tretry();\n',
  'a list item': () => '"again", ',
  'a long paragraph': (count) => sentences(80)[count % 80],
  'shuffled sentences': (_, pick) => pick(sentences(40)),
  'shuffled short lines': (_, pick) => pick(['OK.\n', 'Wait, no.\n', 'Go.\n', 'Note: reading it now.\n']),
  'shuffled words': (_, pick) => pick(['so ', 'then ', 'maybe ', 'check ']),
  'shuffled Chinese': (_, pick) => pick(['好的，', '我再看看，', '马上调用工具，']),
  'shuffled Chinese lines': (_, pick) => pick(['好的\n', '我再看看\n', '马上调用工具\n']),
  'shuffled Chinese with no marks': (_, pick) => pick(['好的', '我再看看', '马上调用工具']),
};
const REGULAR = {
  'a numbered table': (count) => `| ${count} | ok | ok |\n`,
  'a table of equal rows': () => '| ok | ok |\n',
  'a CSV of categories': (_, pick) => `${pick(['red', 'blue'])},${pick(['yes', 'no'])}\n`,
  'a column of labels': (_, pick) => pick(['cat\n', 'dog\n']),
  zeros: () => '0, 0, 0, 0,\n',
  'a CSV with spaces': (_, pick) => `${pick(['red', 'blue'])}, ${pick(['yes', 'no'])}\n`,
  'a CSV in Chinese': (_, pick) => `${pick(['北京', '上海'])}，${pick(['是', '否'])}\n`,
  'zero bytes': () => '0x00, ',
  'a hex dump': () => 'ff ff ff ff\n',
  nulls: () => 'null,',
  'silence in base64': () => 'AAAA',
  'an SVG path': (_, pick) => pick(['h1 ', 'v1 ', 'h-1 ']),
  'a grid of equal tags': () => '<div class="cell"></div>\n',
  'equal JSON lines': () => '{"level": "info", "message": "ok"}\n',
  'equal YAML records': () => '- name: test\n  enabled: true\n',
  'a log with no times': (_, pick) => pick(['INFO heartbeat ok\n', '[WARN] slow query\n']),
  'SQL rows': (_, pick) => `INSERT INTO flags VALUES ('${pick(['on', 'off'])}');\n`,
  'a map': (_, pick) => pick(['#....#\n', '#.##.#\n']),
  'a DNA sequence': (_, pick) => pick(['A', 'C', 'G', 'T']),
  'JSON records': (_, pick) => `  {\n    "state": "${pick(['on', 'off'])}"\n  },\n`,
  'test cases': (count) => `test('case ${count}', () => {\n${'  assert.ok(run());\n'.repeat(20)}});\n`,
};

for (const channel of ['reasoning', 'text', 'arguments']) {
  test(`a loop in ${channel} is cut within 20,000 characters`, () => {
    assert.deepEqual(
      Object.keys(LOOPS).filter((name) => !(cutAt(channel, LOOPS[name]) <= 20_000)),
      [],
    );
  });
}

test('reasoning that is stuck is cut although it says something new now and then', () => {
  const stuck = (count, pick) => (count % 150 ? pick(['Go.\n', 'Let me write it.\n']) : `Maybe line ${count}.\n`);
  assert.ok(cutAt('reasoning', stuck) <= 20_000);
});

test('long regular output is no loop', () => {
  for (const channel of ['text', 'arguments'])
    assert.deepEqual(
      Object.keys(REGULAR).filter((name) => cutAt(channel, REGULAR[name])),
      [],
    );
  for (const name of ['a numbered table', 'a CSV of categories', 'test cases'])
    assert.equal(cutAt('reasoning', REGULAR[name]), undefined, name);
});
