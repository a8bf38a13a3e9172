// Guesses on simulated servers, on a simulated clock: how many run at once, and when they pause.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate as settled } from 'node:timers/promises';
import { source } from '../support/source.js';
import { seededRandom } from './support.js';

const { Guesses } = await source('lib/gateway/prefetch/guesses.ts');

const CALL_MS = 200;
const ROUNDS = 300;
const callOf = (id) => ({ sessionId: 's', name: 'get', args: { id }, context: {} });

/**
 * Each round offers three guesses, thinks, and makes a call that is one of them or, one time in four, none.
 * The server has `workers`, ignores cancellations, and fails a call with whatever text `failureOf` gives.
 */
async function simulate(t, { workers = 100, thinkMs, jitter = 0, failureOf = () => undefined }) {
  const random = seededRandom(1);
  const freeAt = Array(workers).fill(0);
  const events = [];
  let now = 0;
  t.mock.method(performance, 'now', () => now);
  const after = (ms) => new Promise((resolve) => events.push({ at: now + ms, resolve }));
  const send = (call, isGuess) => {
    const text = failureOf({ ...call.args, isGuess, isBusy: freeAt.some((time) => time > now) });
    const worker = freeAt.indexOf(Math.min(...freeAt));
    if (!text) freeAt[worker] = Math.max(now, freeAt[worker]) + CALL_MS * (1 + jitter * (2 * random() - 1));
    const { promise, resolve } = deferred();
    after(text ? 1 : freeAt[worker] - now).then(() => resolve({ kind: text ? 'failed' : 'succeeded', text }));
    return { outcome: promise, cancel: () => resolve({ kind: 'unfinished' }) };
  };
  const guesses = new Guesses((call) => send(call, true), 10_000);
  const report = { waitedMs: 0, failures: 0 };
  const host = async () => {
    for (let round = 0; round < ROUNDS; round++) {
      const wanted = callOf(`${round} ${['a', 'a', 'b', 'other'][Math.floor(4 * random())]}`);
      if (round) guesses.offer(['a', 'b', 'c'].map((id) => ({ ...callOf(`${round} ${id}`), probability: 0.6 })));
      await after(thinkMs);
      const askedAt = now;
      const { outcome } = await guesses.read(wanted, () => send(wanted, false), Boolean);
      report.waitedMs += now - askedAt;
      report.failures += Number((await outcome).kind !== 'succeeded');
    }
  };
  for (host(); events.length; await settled()) {
    const next = events.sort((a, b) => a.at - b.at).shift();
    now = next.at;
    next.resolve();
  }
  guesses.drop();
  return {
    ...guesses.scoreboard.total,
    failures: report.failures,
    shareOfDirectWait: report.waitedMs / ROUNDS / CALL_MS,
  };
}

function deferred() {
  const parts = {};
  parts.promise = new Promise((resolve) => Object.assign(parts, { resolve }));
  return parts;
}

test('a server that works side by side gets every guess, even when its times vary', async (t) => {
  assert.ok((await simulate(t, { thinkMs: 100 })).guesses > 2.9 * ROUNDS);
  assert.ok((await simulate(t, { thinkMs: 100, jitter: 0.5 })).hits > 0.6 * ROUNDS);
});

test('a server that queues never makes the host wait longer in all than it would without guesses', async (t) => {
  for (const workers of [1, 2, 3]) {
    for (const thinkMs of [1, 50, 100, 150, 250, 450]) {
      const { shareOfDirectWait } = await simulate(t, { workers, thinkMs });
      assert.ok(shareOfDirectWait < 1.03, `${shareOfDirectWait} with ${workers} workers and ${thinkMs} ms of thought`);
    }
  }
});

test('guesses pause on a server that queues, unless they finish while the host thinks', async (t) => {
  assert.ok((await simulate(t, { workers: 1, thinkMs: 50 })).guesses < 0.15 * ROUNDS);
  assert.ok((await simulate(t, { workers: 1, thinkMs: 700 })).hits > 0.7 * ROUNDS);
});

test('guesses pause on a server that refuses them, in whatever words', async (t) => {
  const refusing = (text) => simulate(t, { thinkMs: 300, failureOf: ({ isGuess }) => isGuess && text });
  assert.ok((await refusing('429 Too Many Requests')).guesses < 10);
  assert.ok((await refusing('No')).guesses < 60);
});

test('a server that refuses a second call fails few of the calls of the host', async (t) => {
  const { failures } = await simulate(t, { thinkMs: 50, failureOf: ({ isBusy }) => isBusy && 'Server is busy' });
  assert.ok(failures < 0.04 * ROUNDS, `${failures} failed`);
});

test('wrong guesses that are not found do not stop the right ones', async (t) => {
  const { hits } = await simulate(t, { thinkMs: 300, failureOf: ({ id }) => id.endsWith('c') && 'Not found' });
  assert.ok(hits > 0.7 * ROUNDS);
});
