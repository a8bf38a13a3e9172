import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { buildVariant, CONSTANTS, PARTS, scaled } from '../bench/predictor/variants.js';
import { source } from '../support/source.js';
import { HABITS } from './habits.js';
import { call, LIBRARY_TOOLS, librarySession, librarySessions, step, user } from './library.js';
import { seededRandom } from './support.js';

const { emptyModel } = await source('lib/gateway/predictor/model.ts');
const { Predictor } = await source('lib/gateway/predictor/predictor.ts');
const { Session } = await source('lib/gateway/predictor/session.ts');
const { sightingsInResult } = await source('lib/gateway/predictor/sightings.ts');

function predictorFor(tools, options, model = emptyModel(1)) {
  const predictor = new Predictor({ model }, options);
  predictor.catalog.replace(tools);
  return predictor;
}

/** Returns the predictions of each step, without their probabilities. */
function run(predictor, events) {
  const steps = [];
  let message;
  for (const { type, text, calls } of events) {
    if (type === 'assistant') {
      steps.push(predictor.predict('s', message, 3).map(({ probability, ...prediction }) => prediction));
      for (const made of calls) predictor.observe('s', { isError: false, ...made });
    }
    message = text;
  }
  predictor.endSession('s');
  return steps;
}

function trained(tools = LIBRARY_TOOLS, options = {}, model = undefined) {
  const predictor = predictorFor(tools, options, model);
  for (const { events } of librarySessions(15)) run(predictor, events);
  return predictor;
}

test('a new model guesses nothing', () => {
  assert.deepEqual(run(predictorFor(LIBRARY_TOOLS), librarySession(1).events.slice(0, 2)), [[]]);
});

test('predicts exact arguments from the message, a plain result and a JSON list, in order', () => {
  const { events, email, member, loans } = librarySession(99);
  const best = run(trained(), events).map(([first]) => first);
  assert.deepEqual(best.slice(0, 4), [
    { tool: 'find_member', arguments: { email } },
    { tool: 'get_member', arguments: { member } },
    { tool: 'get_loan', arguments: { number: loans[0] } },
    { tool: 'get_loan', arguments: { number: loans[1] } },
  ]);
});

for (const [habit, { tools, sessionOf }] of Object.entries(HABITS)) {
  test(`after 25 sessions it ${habit}`, () => {
    const predictor = predictorFor(tools);
    const random = seededRandom(5);
    const number = () => 1000 + Math.floor(random() * 9000);
    for (let index = 0; index < 25; index++) run(predictor, [...sessionOf(number), step()]);
    const events = sessionOf(number);
    const { name, args } = events.at(-1).calls[0];
    assert.deepEqual(run(predictor, events).at(-1)[0], { tool: name, arguments: args });
  });
}

test('with no user text, a call with ids that are all new drops the values of the subject before', () => {
  const predictor = predictorFor(LIBRARY_TOOLS);
  const watch = (events) => {
    for (const { calls = [] } of events) for (const made of calls) predictor.observeWithoutUser('s', made);
  };
  const [earlier, { events, loans }] = [librarySession(98), librarySession(99)];
  for (const session of librarySessions(15)) watch(session.events);
  watch(earlier.events.slice(0, 3));
  watch(events.slice(0, 3));
  const likely = predictor.likelyCalls('s');
  assert.deepEqual(likely[0].arguments, { number: loans[0] });
  assert.ok(!likely.some((guess) => earlier.loans.includes(guess.arguments.number)));
});

test('each patch of the ablation benchmark still fits the source', async () => {
  await buildVariant([...Object.values(PARTS).flat(), ...CONSTANTS.map((name) => scaled(name, 2))]);
});

test('learns the arguments of a tool that declares none', () => {
  const { events, loans } = librarySession(99);
  const predictor = trained(LIBRARY_TOOLS.map(({ name, prefetch }) => ({ name, prefetch })));
  assert.deepEqual(run(predictor, events)[2][0], { tool: 'get_loan', arguments: { number: loans[0] } });
});

test('only live tools marked prefetch are predicted, and what was learned of the others is kept', () => {
  const predictor = trained();
  const predicted = () =>
    new Set(
      run(predictor, librarySession(99).events)
        .flat()
        .map(({ tool }) => tool),
    );
  assert.deepEqual(predicted(), new Set(['find_member', 'get_member', 'get_loan']));
  predictor.catalog.replace(LIBRARY_TOOLS.filter(({ name }) => name !== 'get_loan'));
  assert.deepEqual(predicted(), new Set(['find_member', 'get_member']));
  predictor.catalog.replace(LIBRARY_TOOLS);
  assert.ok(predicted().has('get_loan'));
});

test('the same model is learned whether or not prefetch is on', () => {
  const [on, off] = [emptyModel(1), emptyModel(1)];
  trained(LIBRARY_TOOLS, {}, on);
  trained(
    LIBRARY_TOOLS.map((tool) => ({ ...tool, prefetch: false })),
    {},
    off,
  );
  assert.equal(on.steps, 90);
  assert.deepEqual(off, on);
});

test("one session never gets another's values, nor does a new one under the same id", () => {
  const predictor = trained();
  const { email } = librarySession(99);
  const isLeaked = (sessionId) => JSON.stringify(predictor.predict(sessionId, 'My email is', 50)).includes('reader');
  assert.equal(predictor.predict('a', `My email is ${email}`, 3)[0].arguments.email, email);
  assert.equal(isLeaked('b'), false);
  assert.equal(isLeaked('a'), true);
  predictor.endSession('a');
  assert.equal(isLeaked('a'), false);
});

test('a prediction matches the exact call, once, and in its own step only', () => {
  const predictor = trained();
  const observe = (sessionId, email) =>
    predictor.observe(sessionId, { ...call('find_member', { email }), isError: false });
  for (const sessionId of ['a', 'b']) predictor.predict(sessionId, 'My email is ann@example.org.', 3);
  assert.deepEqual(
    ['bob@example.org', 'ann@example.org', 'ann@example.org'].map((email) => observe('a', email)),
    [false, true, false],
  );
  predictor.predict('b', undefined, 0);
  assert.equal(observe('b', 'ann@example.org'), false);
});

test('markov names tools only', () => {
  const steps = run(trained(LIBRARY_TOOLS, { kind: 'markov' }), librarySession(99).events);
  assert.deepEqual(
    steps.slice(0, 3).map(([first]) => first),
    [{ tool: 'find_member' }, { tool: 'get_member' }, { tool: 'get_loan' }],
  );
});

test('waste stays near its budget when calls are mostly unpredictable', () => {
  const predictor = predictorFor([{ name: 'list' }, { name: 'open', prefetch: true }]);
  const random = seededRandom(3);
  for (let session = 0; session < 300; session++) {
    const ids = Array.from({ length: 9 }, () => `id-${Math.floor(random() * 1e6)}`);
    run(predictor, [
      user('Go'),
      step(call('list', {}, ids)),
      step(call('open', { id: ids[Math.floor(random() * 9)] })),
    ]);
  }
  const { hits, waste } = predictor.scoreboard.total;
  assert.ok(waste > 0 && waste <= 2 * hits + 40, `${waste} wasted for ${hits} hits`);
});

test('sessions are bounded in number, and one that is dropped is still learned from', () => {
  const model = emptyModel(1);
  const predictor = predictorFor(LIBRARY_TOOLS, {}, model);
  for (let index = 0; index < 200; index++) predictor.predict(`s${index}`, 'Hello', 3);
  assert.deepEqual([predictor.sessionCount, model.steps], [64, 136]);
});

test('a session is bounded in size, and keeps its newest values', () => {
  const session = new Session();
  for (let turn = 0; turn < 300; turn++) {
    session.addUserMessage(Array.from({ length: 20 }, (_, index) => `v${turn * 20 + index}`).join(' '));
    session.endStep([{ call: { tool: { id: 1 }, texts: new Map() }, inArguments: [], inResult: [] }]);
  }
  assert.deepEqual([session.values.size, session.calls.length, session.userWords.size], [1000, 200, 2000]);
  assert.ok(session.values.has('v5999'));
});

test("one tool's long results do not push out another's values", () => {
  const predictor = trained();
  const { events, loans } = librarySession(99);
  const pages = Array.from({ length: 10 }, (_, page) => {
    const lines = Array.from({ length: 200 }, (_, line) => `x${page}_${line} Y${page}.${line} z-${page}-${line}`);
    return call('read_file', {}, lines.join('\n'));
  });
  const steps = run(predictor, [...events.slice(0, 3), step(...pages, events[3].calls[0]), step()]);
  assert.deepEqual(steps.at(-1)[0], { tool: 'get_loan', arguments: { number: loans[1] } });
});

test('huge and odd results give a bounded number of short values', () => {
  const results = [
    JSON.stringify(Array.from({ length: 200_000 }, (_, id) => ({ id, name: `item-${id}` }))),
    JSON.stringify(Object.fromEntries(Array.from({ length: 20_000 }, (_, id) => [`k${id}`, { id }]))),
    `${'['.repeat(50_000)}${']'.repeat(50_000)}`,
    `x ${'a@'.repeat(2_500_000)}`,
    'http://'.repeat(700_000),
  ];
  for (const result of results) {
    const sightings = sightingsInResult(1, result);
    assert.ok(sightings.length <= 400 && sightings.every(({ text }) => text.length <= 400));
  }
});

test('any schema, arguments and result leave the model finite and the predictions well formed', () => {
  const model = emptyModel(1);
  const predictor = predictorFor([], {}, model);
  const key = fc.constantFrom('id', 'type', 'enum', 'items', 'anyOf', 'default', '__proto__', 'constructor', '');
  const object = fc.dictionary(key, fc.jsonValue({ maxDepth: 2 }), { maxKeys: 3 });
  const property = fc.property(
    fc.dictionary(key, object),
    object,
    fc.json(),
    fc.string({ unit: 'binary' }),
    (properties, args, result, message) => {
      predictor.catalog.replace([{ name: 'tool', parameters: { properties }, prefetch: true }]);
      for (const { probability } of predictor.predict('s', message, 3)) assert.ok(probability > 0 && probability <= 1);
      predictor.observe('s', { name: 'tool', args, result, isError: false });
    },
  );
  fc.assert(property, { seed: 1, numRuns: 300 });
  assert.ok(model.steps === 299 && model.weights.every(Number.isFinite));
});
