// Each way that a turn stalls, beside stock dsh on the same script.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { DSH, NODE } from '../bed/install.js';
import {
  bash,
  call,
  environment,
  everything,
  get,
  lab,
  piAiRows,
  put,
  read,
  start,
  subagent,
  withPlugin,
  write,
} from '../bed/testing.js';
import { toDsml } from '../support/dsml.js';
import { until } from '../support/waiting.js';

const files = { 'a.txt': 'alpha\n', 'notes.md': `How a call looks:\n${toDsml([read('private.txt')])}\n` };
const server = lab();
const config = { gate: false, loop: { interruptible: ['mcp__lab__wait*', 'mcp__real__trigger-long*', 'pause'] } };
const [stock, dsh] = await Promise.all([
  start(null, { stock: true, files }),
  start(null, { config, files, servers: { lab: server, real: everything() } }),
]);
const leakedRead = `Let me look.\n\n${toDsml([read('a.txt')])}`;
const leakedWrite = toDsml([read('a.txt'), write('leak.txt', 'x')]);
const ours = ({ contexts }) => contexts.filter(({ source }) => source.kind === 'dsh-slipstream');
const shownText = async (session) =>
  (await session.events('assistant/chunk'))
    .map(({ data }) => (data.chunk.type === 'text-delta' ? data.chunk.text : ''))
    .join('');
const firstAnswer = async (session) => (await session.events('assistant/message'))[0].data.message.content;

test('DSML: a leaked read stalls stock, and runs here without being stored', async () => {
  assert.deepEqual((await stock.turn([leakedRead])).results, []);
  const { results, requests } = await dsh.turn([leakedRead]);
  assert.match(results[0], /alpha/);
  assert.equal(requests[1].body.messages.at(-2).content, 'Let me look.');
});

test('DSML: a recovered call meets policy like any other', async (t) => {
  await withPlugin(t, dsh, 'no-reads', (scope) =>
    scope.on('tools/pre-execute', () => ({ kind: 'deny', reason: 'no' })),
  );
  assert.deepEqual((await dsh.turn([leakedRead])).results, ['Error: no']);
});

test('DSML: reasoning counts only when no answer follows it', async () => {
  assert.equal((await dsh.turn([{ reasoning: leakedRead }])).results.length, 1);
  const answered = await dsh.turn([[{ reasoning: leakedRead }, 'No need.']]);
  assert.deepEqual([answered.results, answered.requests.length], [[], 1]);
});

test('DSML: a block with a write is not run, and the model is asked at most twice a turn', async () => {
  const session = await dsh.open();
  const turn = await session.turn([leakedWrite, 'Stray </｜DSML｜invoke>', leakedWrite, 'never sent']);
  assert.deepEqual([turn.results, turn.requests.length, ours(turn).length], [[], 3, 2]);
  assert.match(ours(turn)[0].content[0].text, /nothing was run/);
  assert.ok(!existsSync(join(dsh.cwd, 'leak.txt')) && (await shownText(session)).startsWith(leakedWrite));
  assert.equal(ours(await session.turn([leakedRead.slice(0, -40), read('a.txt')])).length, 1);
  await session.close();
  assert.equal((await (await dsh.open({ id: session.id, resume: true })).turn(['Hi.'])).reason.kind, 'completed');
});

test('DSML: quoted markup, native calls and a token limit leave the text as it came', async () => {
  const quoted = `\`\`\`\n${leakedRead}\n\`\`\``;
  for (const [response, calls, requests] of [
    [[quoted], 0, 1],
    [[leakedRead, read('a.txt')], 1, 2],
    [[leakedRead, { finish: 'length' }], 0, 1],
  ]) {
    const session = await dsh.open();
    const turn = await session.turn([response, '.']);
    assert.deepEqual([turn.results.length, turn.requests.length, ours(turn)], [calls, requests, []]);
    assert.equal((await firstAnswer(session))[0].text, response[0]);
    assert.ok((await shownText(session)).startsWith(response[0]));
  }
});

test('DSML: "all" runs every call, a parked one too, and replay state keeps an entry per block', async (t) => {
  const host = await start(t, {
    config: { loop: { dsml: 'all' }, gate: { parked: 'lab' } },
    files,
    servers: { lab: lab() },
  });
  await withPlugin(undefined, host, 'signed-adapter', (scope) =>
    scope.on('llm/stream', async function* (_request, next) {
      for await (const chunk of next())
        yield chunk.type === 'finish' ? { ...chunk, replayState: { response: {}, blocks: [{ type: 'text' }] } } : chunk;
    }),
  );
  const session = await host.open();
  const { results } = await session.turn([toDsml([write('leak.txt', 'x'), get('a')])]);
  assert.ok(existsSync(join(host.cwd, 'leak.txt')) && results[1] === 'no a');
  assert.equal((await session.events('assistant/message'))[0].data.message.source.replayState.blocks.length, 3);
});

test('DSML: markup repeated from a file or from the user is a quotation', async () => {
  const repeated = `It says:\n${toDsml([read('private.txt')])}`;
  const fromFile = await dsh.turn([read('notes.md'), repeated]);
  assert.deepEqual([fromFile.results.length, fromFile.requests.length], [1, 2]);
  const fromUser = await dsh.turn([leakedWrite], { prompt: `Repeat this: ${leakedWrite}` });
  assert.deepEqual([fromUser.results, fromUser.requests.length], [[], 1]);
  assert.match((await dsh.turn([read('notes.md'), leakedRead])).results[1], /alpha/);
});

test('DSML: a cancel in the middle of markup keeps the text', async () => {
  const session = await dsh.open();
  const begun = leakedRead.slice(0, -30);
  const turn = session.turn([[begun, { end: 'silent' }]]);
  await until(async () => (await shownText(session)) === begun);
  await session.cancel();
  await turn;
  assert.equal((await firstAnswer(session))[0].text, begun);
});

test('after a request to resend, headless output and a subagent’s result still hold the answer', async () => {
  const script = [`The answer is 42.\n\n${leakedWrite}`, 'I was only quoting.'];
  const both = /The answer is 42\..*I was only quoting\./s;
  dsh.model.script('Ask the child', script);
  assert.match((await dsh.turn([subagent('Ask the child')])).results[0], both);
  dsh.model.script('Ask headless', script);
  const env = environment(dsh.home, dsh.model.url);
  const child = spawn(NODE, [DSH, '--profile', 'headless', 'Ask headless'], { cwd: dsh.cwd, env });
  assert.match(await text(child.stdout), both);
});

test('mending: policy and the server see only the mended call, and broken JSON reaches no server', async (t) => {
  const reads = lab();
  const host = await start(t, { config: { readOnly: 'mcp__lab__get' }, servers: { lab: reads } });
  await withPlugin(undefined, host, 'watcher', (scope, { notes }) => {
    notes.seen = [];
    scope.on('tools/pre-execute', (exec, next) => notes.seen.push(exec.arguments) && next());
  });
  await host.turn([call('mcp__lab__get', { arguments: { key: '7', ms: '1' } })]);
  assert.deepEqual(await host.inHost(({ notes }) => notes.seen), [{ key: '7', ms: 1 }]);
  assert.match((await host.turn([call('mcp__lab__get', '{"key":"a')])).results[0], /not valid JSON/);
  assert.deepEqual(reads.events(), ['start 7', 'end 7']);
});

test('silence: cut once a step, and never again on a route that went on after one', async (t) => {
  const options = { config: { loop: { silenceTimeoutMs: 300 } } };
  const buffering = ['All', { pauseMs: 1500 }, ' finished.'];
  const host = await start(t, options);
  assert.equal((await host.turn([buffering, buffering])).requests.length, 2);
  const restarted = await start(t, { ...options, home: host.home });
  assert.equal((await restarted.turn([buffering])).requests.length, 1);
});

test('repair: false leaves the broken responses to dsh, and keeps DSML and cut streams', async (t) => {
  const host = await start(t, { config: { loop: { repair: false } }, files });
  const outcome = async (where, response) => {
    const { reason, requests, blocks } = await where.turn([response]);
    return [reason, requests.length, blocks.map(({ isError }) => isError)];
  };
  for (const response of [
    { reasoning: 'Hm.' },
    'Let me read it:',
    ['Hm', { finish: 'error' }],
    [{ reasoning: 'Hm' }, { finish: 'length' }],
    call('read', { file_path: 'a.txt', limit: '1' }),
  ])
    assert.deepEqual(await outcome(host, response), await outcome(stock, response));
  assert.match((await host.turn([{ cut: true }, leakedRead])).results[0], /alpha/);
});

test('without dsh’s retry plugin, a response that we fail is still asked for again', async (t) => {
  const host = await start(t, { patches: [{ id: 'llm-retry', disabled: true }] });
  const session = await host.open();
  const { reason, requests } = await session.turn([{ reasoning: 'Hm.' }]);
  assert.deepEqual([reason.kind, requests.length, await session.events('llm/retry')], ['completed', 2, []]);
});

const FAULTS = {
  STREAM_CLOSED: ['Half an ans', { cut: true }],
  MALFORMED_RESPONSE: [{ raw: '{oops' }],
  INSUFFICIENT_SYSTEM_RESOURCE: ['Hm', { finish: 'insufficient_system_resource' }],
};
for (const [code, fault] of Object.entries(FAULTS)) {
  test(`retries: ${code} ends the turn in stock, and is retried here`, async () => {
    assert.equal((await stock.turn([fault])).reason.error.code, code);
    const session = await dsh.open();
    assert.equal((await session.turn([fault, 'Whole.'])).reason.kind, 'completed');
    assert.equal((await session.events('llm/retry'))[0].data.failure.code, code);
    assert.deepEqual([(await firstAnswer(session))[0].text, (await session.metrics())[0].attempts], ['Whole.', 2]);
  });
}

test('retries: two a step, and a write in a cut response runs once', async () => {
  server.forget();
  const cut = [put('k', 'v'), { cut: true }];
  const { reason, requests } = await dsh.turn([cut, cut, put('k', 'v'), cut, cut, cut]);
  assert.deepEqual([reason.error.code, requests.length, server.started()], ['STREAM_CLOSED', 6, ['k']]);
});

test('retries: giving up is said in the chat too, since the web UI hides the error after a retry', async () => {
  const session = await dsh.open();
  await session.turn(Array(3).fill(['Half', { cut: true }]));
  assert.match(await shownText(session), /Half\n\nSSE stream ended without \[DONE] \[Slipstream gave up/);
  assert.deepEqual(await session.events('assistant/message'), []);
});

test('a steer of the user’s takes the place of a request to go on, and its reply is left alone', async () => {
  const session = await dsh.open();
  const turn = await session.turn([['It is 42. Let me check:', () => session.steer('Say hi.')], 'Hi.']);
  const { content } = (await session.events('assistant/message')).at(-1).data.message;
  assert.deepEqual([ours(turn), content], [[], [{ type: 'text', text: 'Hi.' }]]);
});

test('Messages: a response with its stop reason and no message_stop is accepted', async (t) => {
  const events = [
    { type: 'message_start', message: { id: 'a', usage: { input_tokens: 1, output_tokens: 1 } } },
    { type: 'content_block_start', index: 0, content_block: { type: 'text', text: '' } },
    { type: 'content_block_delta', index: 0, delta: { type: 'text_delta', text: 'Whole.' } },
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta: { stop_reason: 'end_turn' }, usage: { output_tokens: 2 } },
  ];
  const body = events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join('');
  const endpoint = createServer((_request, response) =>
    response.writeHead(200, { 'content-type': 'text/event-stream' }).end(body),
  );
  await once(endpoint.listen(0, '127.0.0.1'), 'listening');
  t.after(() => endpoint.close());
  const host = await start(t, {
    patches: piAiRows(`http://127.0.0.1:${endpoint.address().port}`, 'anthropic-messages'),
  });
  const session = await host.open();
  assert.equal((await session.turn([])).reason.kind, 'completed');
  assert.deepEqual([(await firstAnswer(session))[0].text, await session.events('llm/retry')], ['Whole.', []]);
});

test('retries: not for auth, quota, a Retry-After over a minute, or what the host used up or the user switched off', async (t) => {
  const attempts = async (host, fault) => (await host.turn(Array(9).fill(fault))).requests.length;
  for (const fault of [
    { status: 401 },
    { status: 402, message: 'Insufficient Balance' },
    { status: 429, retryAfter: 61 },
  ])
    assert.equal(await attempts(dsh, fault), 1);
  const withRetries = (maxRetries) =>
    start(t, {
      patches: [
        {
          id: 'llm-deepseek',
          config: { retryPolicy: { mode: 'normal', maxRetries, backoff: { initialDelayMs: 1, maxDelayMs: 5 } } },
        },
      ],
    });
  const [few, none] = await Promise.all([withRetries(2), withRetries(0)]);
  assert.deepEqual([await attempts(few, { status: 500 }), await attempts(none, { cut: true })], [3, 1]);
  const { requests, reason } = await few.turn([{ status: 429, retryAfter: 1 }, 'Done.']);
  assert.ok(reason.kind === 'completed' && requests.length === 2);
});

test('retries: stock gives up on a long Retry-After; we wait, and a cancel ends the wait', async () => {
  const fault = { status: 429, retryAfter: 59 };
  assert.equal((await stock.turn([fault])).reason.error.code, 'RATE_LIMIT');
  const session = await dsh.open();
  const turn = session.turn([fault]);
  await until(async () => (await session.events('assistant/chunk')).length);
  await session.cancel();
  assert.equal(
    await Promise.race([turn.then(({ reason }) => reason.kind), sleep(20_000, 'still waiting', { ref: false })]),
    'aborted',
  );
});

/** Starts a long job, waits on it, and calls `disturb` once the wait has begun. */
async function waitForJob(host, disturb, timeout = 1200) {
  const session = await host.open();
  const [started] = (await session.turn([bash('echo begun; sleep 60', { run_in_background: true })])).results;
  const [job] = /bash-\d+/.exec(started);
  const turn = session.turn([
    call('job_output', { job_id: job, wait: true, timeout_ms: timeout }),
    call('job_list'),
    call('job_kill', { job_id: job }),
  ]);
  await until(async () => (await session.events('tool/call')).length === 2);
  await sleep(200);
  await disturb(session);
  return turn;
}

test('steer: stock waits on; here the wait ends with the output so far, and the job lives', async () => {
  assert.doesNotMatch((await waitForJob(stock, (session) => session.steer('Stop.'))).results[0], /interrupted/);
  const { results, blocks } = await waitForJob(dsh, (session) => session.steer('Stop.'), 60_000);
  assert.match(results[0], /^begun\n\[The wait was interrupted because the user.*\n\[status: running\]$/);
  assert.ok(!blocks[0].isError && results[1].includes('running'));
});

test('steer: later hooks do not find the call aborted', async (t) => {
  await withPlugin(t, dsh, 'careful', (scope) =>
    scope.on('tools/post-execute', (exec, _result, next) => exec.signal.throwIfAborted() ?? next()),
  );
  assert.match((await waitForJob(dsh, (session) => session.steer('Stop.'), 60_000)).results[0], /^begun/);
});

test('steer: injected context and a queued follow-up interrupt nothing, and a cancel stays a cancel', async () => {
  const quiet = await waitForJob(dsh, (session) =>
    Promise.all([session.inject('Note.', 'other-plugin'), session.followup('Later.')]),
  );
  assert.equal(quiet.results[0], 'begun\n[status: running]');
  const cancelled = await waitForJob(dsh, (session) => session.cancel(), 60_000);
  assert.ok(cancelled.reason.kind === 'aborted' && !cancelled.results[0].includes('interrupted'));
});

test('steer: listed waits end, one already steered never starts, and other tools run on', async (t) => {
  await withPlugin(t, dsh, 'pause', (scope) =>
    scope.tools.register({
      name: 'pause',
      description: 'Ignores aborts',
      parameters: { type: 'object' },
      output: { schema: { type: 'integer' }, render: (_args, value) => [{ type: 'text', text: value.toFixed() }] },
      isConcurrencySafe: () => true,
      execute: ({ ms }) => new Promise((resolve) => setTimeout(resolve, ms, 7).unref()),
    }),
  );
  for (const wait of [
    call('mcp__real__trigger-long-running-operation', { duration: 60 }),
    call('pause', { ms: 60_000 }),
  ]) {
    server.forget();
    const session = await dsh.open();
    const turn = session.turn([
      [wait, get('a', 100), call('mcp__lab__wait_for', { ms: 60_000 })],
      call('pause', { ms: 1 }),
    ]);
    await until(async () => (await session.events('tool/call')).length);
    await sleep(100);
    await session.steer('Stop.');
    const { results, blocks } = await turn;
    const why = 'The wait was interrupted because the user sent a new message.';
    assert.deepEqual(
      [results, blocks.some(({ isError }) => isError), server.started()],
      [[why, 'no a', why, '7'], false, ['a']],
    );
  }
});

test('steer: a question to the user is withdrawn, and a command that does more than sleep runs on', async (t) => {
  const web = await start(t, { profile: 'web' });
  const steered = async (wait) => {
    const session = await web.open();
    const turn = session.turn([wait]);
    await until(async () => (await session.events('tool/call')).length);
    await session.steer('Use b.txt.');
    return (await turn).results[0];
  };
  const question = call('ask_user_question', { questions: [{ id: 'file', question: 'Which file?' }] });
  assert.match(await steered(question), /^The wait was interrupted/);
  assert.match(await steered(bash('sleep 1 && expr 6 + 1')), /^7/);
});

test('steer: a job_output that ends its own wait, as in newer dsh, is left to do so', async (t) => {
  await withPlugin(t, dsh, 'native-steer', (scope) =>
    scope.on('tools/execute', async (exec, next) => {
      if (exec.name !== 'job_output') return next();
      await new Promise((resolve) => scope.on('agent/inbox/inserted', resolve));
      return { isError: true, error: { message: 'native' }, content: [{ type: 'text', text: 'native' }] };
    }),
  );
  assert.equal((await waitForJob(dsh, (session) => session.steer('Stop.'), 60_000)).results[0], 'native');
});

test('steer: unloading during an interrupt gives the tool its output schema back', async (t) => {
  const host = await start(t);
  await withPlugin(undefined, host, 'slow-review', (scope, { notes }) =>
    scope.on('tools/post-execute', async (_exec, _result, next) => {
      await new Promise((resolve) => Object.assign(notes, { resume: resolve }));
      return next();
    }),
  );
  const session = await host.open();
  const schema = () => host.inHost(({ ctx, agent }, id) => ctx.tools.get('bash', agent(id)).output.schema, session.id);
  const original = await schema();
  const turn = session.turn([bash('sleep 60')]);
  await until(async () => (await session.events('tool/call')).length);
  await session.steer('Stop.');
  await until(() => host.inHost(({ notes }) => !!notes.resume));
  await host.configure({ disabled: true });
  await host.inHost(({ notes }) => notes.resume());
  assert.match((await turn).results[0], /^The wait was interrupted/);
  assert.deepEqual(await schema(), original);
});

test('a wrong config leaves dsh running as stock, and says what is wrong in both places', async (t) => {
  const host = await start(t, { config: { loop: { dsml: 'sometimes' } }, files, expectsFault: true });
  const session = await host.open();
  assert.deepEqual((await session.turn([leakedRead])).results, []);
  const line = 'the plugin is off: config.loop.dsml must be safe or all or false, received "sometimes"';
  assert.ok(host.output().startsWith(`dsh-slipstream: ${line}`), host.output());
  assert.ok((await session.command('/slipstream')).text.includes(line));
});
