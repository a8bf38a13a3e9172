// Further model-written examples of each kind of broken response, and responses that only look broken.
import { toDsml } from '../../support/dsml.js';

const DONE = 'All finished.';
const ANSWER = 'The cache is keyed by path, so a rename leaves a stale entry behind.';
const CLOSERS = '</｜DSML｜parameter>\n</｜DSML｜invoke>\n</｜DSML｜tool_calls>';
const LEAKED_WRITE = toDsml([{ name: 'write', args: { file_path: 'leak.txt', content: 'x' } }]);
const readA = { call: 'read', args: { file_path: 'a.txt' } };
const always = (response) => ({ times: 9, response });
const loop = (channel, pieces, shuffle) => [
  { loop: { channel, pieces, shuffle, chars: 60_000 } },
  { finish: 'length' },
];

const named = (kind, cases) => Object.entries(cases).map(([name, entry]) => ({ id: `${kind}: ${name}`, ...entry }));
/** The second request gets the answer, and nothing of the first response is in it. */
const retried = (response, check, more) => ({
  sends: [response, [DONE]],
  check: { answer: DONE, lastText: `^${DONE}$`, requests: 2, results: [], ...check },
  ...more,
});
const refused = (response, fails) => ({ sends: [response, [DONE]], check: { fails, requests: 1 } });
const runs = (call, pattern, more) => ({
  sends: [[call], [DONE]],
  check: { results: [pattern], requests: 2, resumes: true },
  ...more,
});
const askedToGoOn = (text) => ({
  sends: [[text], [readA], [DONE]],
  check: { answer: DONE, results: ['alpha'], requests: 3 },
});
const leftAlone = (text) => ({ sends: [[text], ['Asked.']], check: { answer: text, requests: 1 } });

export const MORE_CASES = [
  ...named('gateway fault', {
    aborted: retried(['Look', { finish: 'aborted' }]),
    network_error: retried([readA, { finish: 'network_error' }]),
    408: retried([{ status: 408, message: 'try again' }]),
    '502 that mentions a 400': retried([{ status: 502, message: 'invalid_request_error: upstream returned 400' }]),
    '503 that mentions a quota': retried([{ status: 503, message: 'node quota exceeded, switching' }]),
    '400 that carries a 503': retried([{ status: 400, message: 'upstream error: 503 Service Unavailable' }]),
    'frame in Chinese': retried(['原因是', { raw: { error: { message: '上游服务异常' } } }, { end: 'done' }]),
    'frame with a bare string': retried(['Half', { raw: { error: 'engine died' } }]),
    'frame with no error key': retried(['Half', { raw: { object: 'error', message: 'worker lost', code: 500 } }]),
    'frame after a whole call': retried([readA, { raw: { error: { message: 'gone', code: 502 } } }, { end: 'done' }]),
    'frame that is not JSON': retried(['Half', { raw: '{oops' }]),
    'every time': { sends: [always(['Hm', { finish: 'error' }])], check: { fails: 'ERROR: .*gave up', requests: 3 } },
    content_filter: refused(['No', { finish: 'content_filter' }], 'content_filter'),
    'bad key': refused([{ status: 401, message: 'upstream error 503: bad key' }], '^AUTH'),
    'no such model': refused([{ status: 404, message: 'no route for that model' }], 'no route'),
    'bad request': refused([{ status: 422, message: 'temperature is out of range' }], 'temperature'),
    'refusal in a frame': refused([{ raw: { error: { message: '内容审核未通过' } } }, { end: 'done' }], '审核'),
    'bad request in a frame': refused(
      ['Hm', { raw: { error: { message: 'nope', code: 400 } } }, { end: 'close' }],
      'nope',
    ),
    'frame every time': {
      only: 'deepseek',
      sends: [always(['Half', { raw: { error: { message: 'gone' } } }, { end: 'done' }])],
      check: { lastText: '^Half\n\n.*gave up.*gone', requests: 3 },
    },
  }),
  ...named('blank', {
    spaces: retried([' \n\n'], { nextTurn: true }, { strict: 'content' }),
    twice: {
      strict: 'content',
      sends: [[ANSWER, readA], always([{ reasoning: 'Nothing to add.' }])],
      check: { answer: ANSWER, lastText: 'gave up', requests: 3, nextTurn: true },
    },
  }),
  ...named('no end marker', {
    calls: {
      sends: [[readA, { finish: 'tool_calls' }, { end: 'close' }], [DONE]],
      check: { results: ['alpha'], requests: 2 },
    },
    reset: { sends: [[DONE, { finish: 'stop' }, { abort: true }]], check: { answer: DONE, requests: 1 } },
    'a finish reason that more text follows': retried(
      ['One.', { raw: { choices: [{ delta: {}, finish_reason: 'stop' }] } }, ' Tw', { end: 'close' }],
      {},
      { only: 'deepseek' },
    ),
    'left open': {
      slow: true,
      sends: [[DONE, { finish: 'stop' }, { end: 'keep-alive' }]],
      check: { answer: DONE, requests: 1 },
    },
  }),
  ...named('silence', {
    'keep-alive': retried(['The cause is', { end: 'keep-alive' }], {}, { slow: true }),
    'inside a call': retried(
      [{ call: 'write', args: '{"file_path":"c.txt","content":"x' }, { end: 'silent' }],
      {},
      { slow: true },
    ),
    'after a call’s name': retried([{ call: 'write', args: '' }, { end: 'silent' }], {}, { slow: true }),
    'before the first token': { slow: true, sends: [[{ pauseMs: 2500 }, DONE]], check: { answer: DONE, requests: 1 } },
  }),
  ...named('loop', {
    text: retried(loop('content', ['让我再检查一下这个文件。', '好的。', '我需要确认。'], true), { maxLooped: 20_000 }),
    arguments: retried(loop('arguments', ['console.log("here");\n']), { maxLooped: 20_000 }),
  }),
  ...named('call id', {
    missing: runs({ ...readA, id: null }, 'alpha', { strict: 'ids' }),
    empty: runs({ ...readA, id: '' }, 'alpha', { strict: 'ids' }),
    'erased by an empty one': runs({ ...readA, later: '' }, 'alpha', { strict: 'ids' }),
    'twice in a response': {
      strict: 'ids',
      sends: [
        [
          { ...readA, id: 'x' },
          { call: 'read', args: { file_path: 'b.txt' }, id: 'x' },
        ],
        [DONE],
      ],
      check: { answer: DONE, results: ['alpha', 'beta'], resumes: true },
    },
    'never a name': {
      sends: [{ times: 4, response: [{ call: '', args: {}, id: '' }] }, [DONE]],
      check: { answer: DONE, firstResultHas: 'unknown tool', requests: 5, resumes: true },
    },
  }),
  ...named('not JSON', {
    'cut short': {
      strict: 'json',
      sends: [[{ call: 'bash', args: '{"description":"Tidy","command":"echo half' }], [DONE]],
      check: { answer: DONE, firstResultHas: '^Error: .*not valid JSON', resumes: true },
    },
    'no arguments at all': runs({ call: 'job_list', args: '' }, '.', { strict: 'json' }),
    'a raw line break that pi-ai can read': runs(
      { call: 'bash', args: '{"description":"Say","command":"echo a\necho b"}' },
      'a\nb',
      { only: 'pi-ai' },
    ),
  }),
  ...named('arguments', {
    'encoded twice': runs({ call: 'read', args: JSON.stringify(JSON.stringify(readA.args)) }, 'alpha'),
    'wrapped as a string': runs({ call: 'read', args: { input: JSON.stringify(readA.args) } }, 'alpha'),
    'list as a string': runs({ call: 'todo_write', args: { todos: '[{"content":"5","status":"pending"}]' } }, '.'),
    'name in capitals': runs({ ...readA, call: 'Read' }, 'alpha'),
    'name with a prefix': runs({ ...readA, call: 'functions.read' }, 'alpha'),
    'of a parked tool': runs({ call: 'get_sum', args: { a: '2', b: '3' } }, 'is 5', { host: 'parked' }),
    'through the gate': runs(
      { call: 'tool_gate', args: { action: 'call', tool: 'get-sum', arguments: { a: '2', b: 3 } } },
      'is 5',
      { host: 'parked' },
    ),
  }),
  ...named('token limit', {
    'inside a call': {
      strict: 'json',
      sends: [
        ['Writing it.', { call: 'write', args: '{"file_path":"c.txt","content":"ha' }, { finish: 'length' }],
        [readA],
        [DONE],
      ],
      check: { answer: DONE, results: ['alpha'], requests: 3, resumes: true },
    },
    'in reasoning': retried([{ reasoning: 'First,' }, { finish: 'length' }], { nextTurn: true }, { strict: 'content' }),
    'every time': {
      strict: 'content',
      sends: [always([{ reasoning: 'First,' }, { finish: 'length' }])],
      check: { lastText: 'gave up', requests: 2, nextTurn: true },
    },
    'in the answer': { sends: [[ANSWER, { finish: 'length' }]], check: { lastText: `^${ANSWER}$`, requests: 1 } },
  }),
  ...named('stall', {
    'announced in Chinese': askedToGoOn('配置没有问题。接下来我来读取 a.txt。'),
    'call as JSON': askedToGoOn('{"name": "read", "arguments": {"file_path": "a.txt"}}'),
    'call in tool_call tags': askedToGoOn(
      '<tool_call>\n{"name": "read", "arguments": {"file_path": "a.txt"}}\n</tool_call>',
    ),
    'announced every time': {
      sends: [always(["I'll read the file now."])],
      check: { answer: "I'll read the file now.", lastText: 'gave up', requests: 2 },
    },
    offer: leftAlone("All finished. If you like, I'll run the tests next."),
    'indented markup': leftAlone(`A call looks so:\n\n${LEAKED_WRITE.replace(/^/gm, '    ')}`),
  }),
  ...named('the answer survives', {
    'a reply with no call': {
      sends: [[`${ANSWER}\n\n${LEAKED_WRITE}`], ['I was only quoting.']],
      check: { answer: `${ANSWER}\n\n${LEAKED_WRITE}`, requests: 2 },
    },
    'a blank reply': {
      sends: [[`${ANSWER}\n${LEAKED_WRITE}`], [{ reasoning: 'No need.' }]],
      check: { answer: ANSWER, requests: 2 },
    },
    'a call and a short reply': {
      sends: [[`${ANSWER} Let me check:`], [readA], ['Yes.']],
      check: { lastText: `^${ANSWER}\n\nYes.$`, results: ['alpha'] },
    },
    'a request that fails': {
      sends: [[`${ANSWER} Let me check:`], [{ status: 400 }]],
      check: { answer: ANSWER, lastText: 'gave up', requests: 2, nextTurn: true },
    },
    'a request that fails every time': {
      sends: [[`${ANSWER} Let me check:`], always([{ finish: 'error' }])],
      check: { answer: ANSWER, lastText: '^[^[]*\\[Slipstream gave up[^[]*$', requests: 4 },
    },
    'an error frame, then a retry that fails': {
      only: 'deepseek',
      sends: [[ANSWER, { raw: { error: { message: 'gone' } } }, { end: 'done' }], [{ status: 400, message: 'nope' }]],
      check: { answer: ANSWER, lastText: 'gave up.*nope', requests: 2, nextTurn: true },
    },
    'a blank response, then a retry that fails': {
      sends: [[ANSWER, readA], [{ reasoning: 'Nothing to add.' }], [{ status: 400 }]],
      check: { answer: ANSWER, lastText: 'gave up', requests: 3 },
    },
    'a loop, then a retry that fails': {
      sends: [[ANSWER, ...loop('content', ['That is all there is to say. '])], [{ status: 400 }]],
      check: { answer: ANSWER, lastText: 'gave up', requests: 2 },
    },
    'closers on its line': {
      sends: [[`两个文件都没有问题。${CLOSERS}`]],
      check: { lastText: '^两个文件都没有问题。$', requests: 1, noMarkup: true },
    },
    'closers beside a call': {
      sends: [[`Reading.\n${CLOSERS}`, readA], [DONE]],
      check: { results: ['alpha'], noMarkup: true },
    },
  }),
];
