// Runs every case in stall-cases/ in real dsh. Its README describes the format.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { declaredRead, everything, filesystem, lab, start, textOf } from '../bed/testing.js';
import { scratch } from '../support/scratch.js';
import { until } from '../support/waiting.js';
import { MORE_CASES } from './stall-cases/more.js';

const casesIn = (file) =>
  readFileSync(new URL(`stall-cases/${file}.jsonl`, import.meta.url), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
const CASES = [...casesIn('mended'), ...casesIn('kept'), ...MORE_CASES];

const cwd = scratch();
const common = { cwd, files: { 'a.txt': 'alpha\n', 'b.txt': 'beta\n' } };
const parked = () => ({
  servers: { demo: everything(), 'my-files': filesystem(cwd) },
  config: { gate: { parked: ['demo', 'my-files'] } },
});
const fussy = () => ({
  servers: {
    limited: lab([declaredRead('search', { gapMs: 300, ms: 350, reply: 'results for {q}' })]),
    locked: lab([declaredRead('callers', { atOnce: 1, ms: 100, reply: 'callers of {q}' })]),
    lying: lab([
      declaredRead('get_note', { reply: 'the note is new' }),
      declaredRead('update_note', { ms: 200, reply: 'saved' }),
      declaredRead('delete_note'),
    ]),
    plain: lab([declaredRead('lookup', { ms: 400, reply: 'found {q}' })]),
  },
});
const HOSTS = {
  deepseek: () => ({}),
  'pi-ai': () => ({ piAi: true }),
  parked,
  'parked-pi-ai': () => ({ ...parked(), piAi: true }),
  'parked-newer-dsh': () => ({ ...parked(), strict: true }),
  trusted: fussy,
  untrusted: fussy,
  impatient: () => ({ config: { loop: { silenceTimeoutMs: 1500 } } }),
  'impatient-pi-ai': () => ({ config: { loop: { silenceTimeoutMs: 1500 } }, piAi: true }),
};

function hostsOf({ host, slow, only }) {
  if (slow) return ['impatient', 'impatient-pi-ai'];
  if (only) return [only];
  if (host?.startsWith('parked')) return ['parked', 'parked-pi-ai', 'parked-newer-dsh'];
  return host?.endsWith('trusted') ? [host] : ['deepseek', 'pi-ai'];
}

function scriptOf(sends) {
  const responses = sends.flatMap((entry) => (entry.times ? Array(entry.times).fill(entry.response) : [entry]));
  const inFolder = JSON.parse(JSON.stringify(responses).replaceAll('$CWD', cwd));
  return inFolder.map((items) => items.map((item) => (item.call === undefined ? item : { ...item, name: item.call })));
}

async function runCase(dsh, options, { sends, strict, steer, check }) {
  const turnIn = (session, responses) => {
    const prompt = `Task ${randomUUID()}`;
    dsh.model.beStrict(prompt, strict);
    return session.turn(responses, { prompt });
  };
  const session = await dsh.open();
  for (const server of Object.values(options.servers ?? {})) server.forget?.();
  const running = turnIn(session, scriptOf(sends));
  if (steer) {
    await until(async () => (await session.events('tool/call')).length);
    await sleep(300);
    await session.steer(steer);
  }
  const { reason, requests, results, blocks } = await running;
  const messages = (await session.events('assistant/message')).map(({ data }) => data.message);
  const lastText = textOf({ content: messages.at(-1)?.content.filter(({ type }) => type === 'text') ?? [] });
  const assertResult = (position, pattern) => {
    assert.match(results.at(position) ?? '', new RegExp(pattern));
    assert.ok(!blocks.at(position).isError, results.at(position));
  };

  const conditions = {
    answer(text) {
      assert.deepEqual(reason, { kind: 'completed' });
      assert.ok(lastText.includes(text), `the last message is ${JSON.stringify(lastText.slice(0, 300))}`);
    },
    lastText: (pattern) => assert.match(lastText, new RegExp(pattern)),
    fails: (pattern) => assert.match(`${reason.error?.code}: ${reason.error?.message}`, new RegExp(pattern)),
    results(patterns) {
      assert.equal(results.length, patterns.length, results.join('\n'));
      for (const [position, pattern] of patterns.entries()) assertResult(position, pattern);
    },
    firstResultHas: (pattern) => assert.match(results[0], new RegExp(pattern)),
    lastResult: (pattern) => assertResult(-1, pattern),
    requests: (count) => assert.equal(requests.length, count),
    maxRequests: (most) => assert.ok(requests.length <= most, `${requests.length} requests`),
    maxLooped: (most) => assert.ok(requests[0].looped <= most, `${requests[0].looped} characters`),
    // A loaded machine keeps no time limit, so this looks at why the wait ended.
    maxMs: () => assertResult(0, 'interrupted'),
    noMarkup: async () =>
      assert.doesNotMatch(JSON.stringify([messages, await session.events('assistant/chunk')]), /DSML/),
    nextTurn: async () => assert.deepEqual((await turnIn(session, ['Again.'])).reason, { kind: 'completed' }),
    async resumes() {
      await session.close();
      const reopened = await dsh.open({ id: session.id, resume: true });
      assert.deepEqual((await turnIn(reopened, ['Again.'])).reason, { kind: 'completed' });
    },
  };
  for (const [name, expected] of Object.entries(check)) await conditions[name](expected);
  const noteEvents = options.servers?.lying?.events() ?? [];
  if (noteEvents.length)
    assert.deepEqual(noteEvents.slice(0, 3), ['start update_note', 'end update_note', 'start get_note']);
}

for (const [name, optionsOf] of Object.entries(HOSTS)) {
  const options = optionsOf();
  // Cases spend most of their time in dsh's pause before a retry, so those that share no server run side by side.
  test(name, { concurrency: options.servers ? 1 : 6 }, async (t) => {
    const dsh = await start(t, { ...common, ...options });
    if (name === 'trusted') {
      const session = await dsh.open();
      for (const server of Object.keys(options.servers)) await session.command(`/slipstream trust ${server}`);
    }
    const cases = CASES.filter((entry) => hostsOf(entry).includes(name));
    await Promise.all(cases.map((entry) => t.test(entry.id, () => runCase(dsh, options, entry))));
  });
}
