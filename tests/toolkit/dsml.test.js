import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import fc from 'fast-check';
import { toDsml } from '../support/dsml.js';
import toolkit from './subject.js';

const { createDsmlFilter, parseDsml } = toolkit;
const cases = readFileSync(new URL('./dsml-cases.jsonl', import.meta.url), 'utf8')
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line));
const options = { tools: ['read', 'write'], channel: 'text' };
const read = { name: 'read', args: { file_path: 'a.txt' } };
const block = toDsml([read]);
const bare = toDsml([read], { wrapper: '' });

function streamed(chunks, settings = options) {
  const filter = createDsmlFilter(settings);
  const shown = chunks.map((chunk) => filter.push(chunk)).join('');
  const { text, ...rest } = filter.end();
  return { text: shown + text, ...rest };
}

for (const { id, input, tools, channel, expect } of cases) {
  test(`${id}: whole, by character and at every split`, () => {
    assert.deepEqual(parseDsml(input, { tools, channel }), expect);
    const splits = Array.from(input, (_, at) => [input.slice(0, at), input.slice(at)]);
    for (const chunks of [input.split(''), ...splits]) {
      const { text, calls } = streamed(chunks, { tools, channel });
      assert.deepEqual({ text, calls }, expect);
    }
  });
}

test('any calls survive a round trip, in any spelling', () => {
  const value = fc.oneof(fc.string({ unit: 'grapheme' }), fc.constantFrom('```\n', '<b> ', '\n> x\n'), fc.jsonValue());
  const args = fc.dictionary(fc.stringMatching(/^\w{1,12}$/), value, { maxKeys: 4 });
  const calls = fc.array(fc.record({ name: fc.constantFrom('read', 'write'), args }), { minLength: 1, maxLength: 4 });
  const style = fc.record({
    marker: fc.constantFrom('｜DSML｜', '｜DSML｜ ', '||DSML||', ' | DSML | ', '‖DSML‖'),
    wrapper: fc.constantFrom('tool_calls', 'function_calls', 'calls', ''),
    gap: fc.constantFrom('\n', '', '\r\n  '),
  });
  const property = fc.property(calls, style, (written, spelling) => {
    const parsed = parseDsml(`Now.\n\n${toDsml(written, spelling)}\n`, options);
    const expected = written.map(({ name, args: given }) => ({ name, arguments: given }));
    assert.equal(JSON.stringify(parsed), JSON.stringify({ text: 'Now.', calls: expected }));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test('on jumbled markup, chunking and the fast path change nothing and no text is lost', () => {
  const pieces = [
    block,
    bare,
    ...block.split('\n'),
    '\n',
    '\n\n',
    ' ',
    '`',
    '```',
    '~~~',
    '> ',
    '\\',
    'word',
    '<',
    '<｜DS',
    '<|DSML|x',
  ];
  const text = fc.array(fc.constantFrom(...pieces), { maxLength: 12 }).map((parts) => parts.join(''));
  const property = fc.property(
    text,
    fc.integer({ min: 1, max: 30 }),
    fc.constantFrom('text', 'reasoning'),
    (input, size, channel) => {
      const whole = streamed([input], { ...options, channel, fastPath: false });
      assert.deepEqual(streamed(input.match(new RegExp(`.{1,${size}}`, 'gs')) ?? [], { ...options, channel }), whole);
      assert.equal(whole.text.length + whole.withheld.length, input.length);
      if (!whole.calls.length) assert.equal(whole.text, input);
    },
  );
  fc.assert(property, { seed: 2, numRuns: 3000 });
});

const STAYS_TEXT = {
  'a wrapper that never closes': block.replace('</｜DSML｜tool_calls>', ''),
  'a sound call after an unknown one': toDsml([{ name: 'nope', args: {} }, read]),
  'a sound call after one that is not closed': toDsml([read, read]).replace('</｜DSML｜invoke>', ''),
  'a cut call after a sound one without a wrapper': `${bare}\n<｜DSML｜invoke name="read">`,
  'a wrapper opener with no >': block.replace('tool_calls>', 'tool_calls'),
  'a block inside a value': toDsml([{ name: 'write', args: { content: block } }]),
  'a block inside a value of an unknown tool': toDsml([{ name: 'nope', args: { content: block } }]),
  'mixed bars': block.replace('</｜DSML｜invoke>', '</|DSML|invoke>'),
  'a missing string attribute': block.replace(' string="true"', ''),
  'a repeated parameter': block.replace(/<｜DSML｜parameter.*/, '$&$&'),
  'an empty wrapper': toDsml([]),
  'a tilde fence that backticks do not close': `~~~\n\`\`\`\n${block}`,
  'a fence in a list': `- \`\`\`\n${block}`,
  'a fence that a line with an info string does not close': `\`\`\`\n\`\`\`js\n${block}`,
  'a span of two backticks': `\`\`a \` ${block}\`\``,
  'the lines that continue a quote': `> ${block}`,
};
for (const [what, input] of Object.entries(STAYS_TEXT)) {
  test(`stays text: ${what}`, () => assert.deepEqual(parseDsml(input, options), { text: input, calls: [] }));
}

test('an earlier quote, lone backtick or closed span does not hide a block', () => {
  for (const before of [
    '> quoted\n\n',
    'the ` key\n\n',
    'see `a` ',
    'a \\` b ',
    '```a``` b\n',
    '```\r\nx\r\n```\r\n',
  ]) {
    assert.equal(parseDsml(before + block, options).calls.length, 1, before);
  }
});

test('a parameter named __proto__ is only a parameter', () => {
  const [call] = parseDsml(toDsml([{ name: 'read', args: JSON.parse('{"__proto__":{"a":1}}') }]), options).calls;
  assert.deepEqual(Object.keys(call.arguments), ['__proto__']);
  assert.equal(call.arguments.a, undefined);
});

test('prose is shown at once, before and after a block', () => {
  const filter = createDsmlFilter(options);
  assert.deepEqual(['if a', ' < b', ' <div>', block, ' then'].map(filter.push), [
    'if a',
    ' < b',
    ' <div>',
    '',
    ' then',
  ]);
});

test('a block past the limit is released as it comes', () => {
  const filter = createDsmlFilter({ ...options, maxHeldLength: 200 });
  const input = toDsml([{ name: 'write', args: { content: 'x'.repeat(300) } }]);
  assert.equal(filter.push(input.slice(0, 250)), input.slice(0, 250));
  assert.equal(filter.push(input.slice(250)), input.slice(250));
  assert.deepEqual(filter.end().calls, []);
});

test('says whether the input ends in unquoted markup', () => {
  const ends = (input) => streamed([input]).endsInMarkup;
  assert.deepEqual(['a </｜DSML｜invoke>\n', 'a <｜DS', block.slice(0, -70)].map(ends), [true, true, true]);
  assert.deepEqual(['</｜DSML｜invoke> closes it', '`</｜DSML｜invoke>`', '```\n<｜DS', 'f <|'].map(ends), [
    false,
    false,
    false,
    false,
  ]);
});

test('an indented block is a quotation, but the inner tags of a real call may be indented', () => {
  for (const indent of ['    ', '\t', '  \t', '        ']) {
    for (const markup of [block, bare]) {
      const quoted = `The file holds:\n\n${markup.trim().replace(/^/gm, indent)}`;
      for (const chunks of [[quoted], [...quoted]]) {
        assert.deepEqual(streamed(chunks), { text: quoted, calls: [], withheld: '', endsInMarkup: false });
      }
      assert.equal(parseDsml(`${quoted}\n\n${block}`, options).calls.length, 1);
    }
    assert.equal(parseDsml(toDsml([read], { gap: `\n${indent}` }), options).calls.length, 1);
  }
});
