import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import fc from 'fast-check';
import { toDsml } from '../support/dsml.js';
import { chunksOf, inPieces, repairStage, streamOf } from '../support/repair-stage.js';

const SEEDED = { seed: 12, numRuns: 300 };
const properties = { file_path: { type: 'string' }, limit: { type: 'number' }, extra: {} };
const read = { name: 'read', description: '', parameters: { type: 'object', properties, required: ['file_path'] } };
const splits = fc
  .array(fc.integer({ min: 1, max: 40 }), { minLength: 1, maxLength: 6 })
  .map((sizes) => inPieces(...sizes));
const awkwardText = fc
  .array(
    fc.oneof(
      fc.string({ unit: 'grapheme' }),
      fc.constantFrom('<', '</div>', ' a | b |', '\n\n', '"}', '\\', '```', '5'),
    ),
  )
  .map((parts) => parts.join(''));
const stored = (chunks) => chunks.flatMap((chunk) => chunk.block ?? []);
const streamedText = (chunks) => chunks.map((chunk) => (chunk.type === 'text-delta' ? chunk.text : '')).join('');

test('a clean response passes through chunk for chunk, however it is split', async () => {
  const args = fc.record(
    { file_path: awkwardText, limit: fc.integer(), extra: fc.jsonValue() },
    { requiredKeys: ['file_path'] },
  );
  const response = fc.record({
    reasoning: awkwardText,
    text: awkwardText.map((text) => `${text} That is all.`),
    calls: fc.array(fc.record({ name: fc.constant('read'), args }), { maxLength: 3 }),
  });
  const stage = repairStage([read]);
  const passesUnchanged = async (written, split) => {
    const chunks = chunksOf(written, split);
    assert.deepEqual(await stage.pass(chunks), chunks);
  };
  await fc.assert(fc.asyncProperty(response, splits, passesUnchanged), SEEDED);
  assert.deepEqual([stage.fired, stage.warnings], [[], []]);
});

test('the bytes of a clean response reach the adapter as they came, however they are split', async () => {
  const start = (index) => ({
    choices: [{ delta: { tool_calls: [{ index, id: `c${index}`, function: { name: '读' } }] } }],
  });
  const frames = [start(0), start(1), { error: null, choices: [{ finish_reason: 'tool_calls' }] }];
  const body = Buffer.from(
    `${frames.map((frame) => `data: ${JSON.stringify(frame)}\n\n`).join('')}: hi\n\ndata: [DONE]\n\n`,
  );
  const stage = repairStage([read]);
  const arrivesUnchanged = async (size) => {
    stage.wrap(streamOf([]));
    const pieces = inPieces(size)(body.toString('latin1')).map((piece) => Buffer.from(piece, 'latin1'));
    const response = await stage.follow(new Response(streamOf(pieces)));
    assert.deepEqual(Buffer.from(await response.arrayBuffer()), body);
  };
  await fc.assert(fc.asyncProperty(fc.integer({ min: 1, max: body.length }), arrivesUnchanged), SEEDED);
});

test('what is stored for leaked markup does not depend on the split, and only stray closers go unshown', async () => {
  const cases = readFileSync(new URL('../toolkit/dsml-cases.jsonl', import.meta.url), 'utf8')
    .trim()
    .split('\n');
  const texts = [...cases.map((line) => JSON.parse(line).input), 'It is done.\n</｜DSML｜invoke>\n</｜DSML｜calls>'];
  const outcome = async (text, split) => {
    const stage = repairStage([read]);
    const chunks = await stage.pass(chunksOf({ text }, split));
    if (!stage.fired.includes('stray-closers')) assert.equal(streamedText(chunks), text);
    return [stored(chunks).map(({ id, ...block }) => block), stage.fired];
  };
  const agrees = async (text, split) =>
    assert.deepEqual(await outcome(text, split), await outcome(text, (whole) => [whole]));
  await fc.assert(fc.asyncProperty(fc.constantFrom(...texts), splits, agrees), SEEDED);
});

test('the deltas of a call that will be mended never close, so nothing can start it early', async () => {
  const neverCloses = async (split) => {
    const calls = [{ name: 'read', args: { file_path: 'a', limit: '5' } }];
    const chunks = await repairStage([read]).pass(chunksOf({ calls }, split));
    assert.doesNotMatch(chunks.map((chunk) => chunk.argumentsDelta ?? '').join(''), /}/);
    assert.equal(stored(chunks)[0].arguments, '{"file_path":"a","limit":5}');
  };
  await fc.assert(fc.asyncProperty(splits, neverCloses), SEEDED);
});

test('a fault in the stage loses no chunk, and is reported once', async (t) => {
  t.mock.method(process.stderr, 'write', () => true);
  for (const text of [toDsml([{ name: 'read', args: { file_path: 'a' } }]), 'Done.</｜DSML｜invoke>']) {
    const stage = repairStage([read], { catalog: { tools: () => assert.fail('broken') } });
    const chunks = chunksOf({ text }, inPieces(3));
    const passed = await stage.pass(chunks);
    assert.deepEqual([streamedText(passed), passed.slice(-2)], [text, chunks.slice(-2)]);
    assert.deepEqual([await stage.pass(chunks), stage.warnings.length], [chunks, 1]);
  }
});
