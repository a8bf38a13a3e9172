import assert from 'node:assert/strict';
import { test } from 'node:test';
import { source } from '../support/source.js';

const { createCallRewriter } = await source('lib/plugin/features/gate/call-rewriter.ts');
const { describeGate, isListedIn } = await source('lib/plugin/features/gate/description.ts');
const { findTools } = await source('lib/plugin/features/gate/find.ts');
const { chooseVisible, fade } = await source('lib/plugin/features/gate/usage.ts');
const { groupTools } = await source('mod.ts');
const use = (name, score, visible = false, characters = 2500) => ({ name, score, visible, characters });
const visible = (uses) => uses.flatMap((entry) => (entry.visible ? entry.name : []));

const tools = (server, count, stem, parameters = {}) =>
  Array.from({ length: count }, (_, number) => ({
    name: `mcp__${server}__${stem}${number}`,
    description: '',
    parameters,
  }));
const listing = (parked, visible = []) =>
  describeGate(groupTools(parked), [...parked, ...visible], false)
    .split('\n')
    .slice(1);

test('a huge group gives up its signatures, then its names, and the others keep theirs', () => {
  const parameters = { properties: { a_rather_long_parameter: { type: 'string' } } };
  const small = tools('small', 2, 'list_', parameters);
  const signed = 'small: list_0(a_rather_long_parameter?) list_1(a_rather_long_parameter?)';
  assert.deepEqual(listing([...small, ...tools('huge', 3000, 'get_')]), ['huge (3000 tools)', signed]);
  const [large, other] = listing([...small, ...tools('large', 400, 'get_', parameters)]);
  assert.deepEqual([large.slice(0, 19), other], ['large: get_0 get_1 ', signed]);
});

test('a short name that could mean another tool is listed in full', () => {
  const parked = [...tools('a', 3, 'x'), ...tools('b', 1, 'x')];
  assert.deepEqual(listing(parked, [{ name: 'x1' }]), ['a: mcp__a__x0 mcp__a__x1 x2', 'b: mcp__b__x0']);
});

test('a description stands for the tools that it names or counts, and for no others', () => {
  const isListed = isListedIn('Text.\nb (90 tools)\na: get(put?) x');
  const asked = ['a__get', 'a__x', 'b__any', 'a__put', 'c__x'];
  assert.deepEqual(
    asked.filter((name) => isListed(name[0], { name: `mcp__${name}` })),
    asked.slice(0, 3),
  );
});

function find(query, groups = [], more = []) {
  const parked = [...tools('git', 20, 'get_log'), ...tools('docs', 2, 'get_page'), ...more];
  const parkedByName = new Map(parked.map((tool) => [tool.name, tool]));
  const found = findTools({ tools: parked, parked, parkedByName, groups: groupTools(parked) }, query, groups);
  return [found.tools.map(({ name }) => name.replace(/.*__get_/, '')).join(' '), ...found.notes];
}

test('find takes a group or a pattern, and lists ten more names', () => {
  for (const [query, groups] of [['git'], ['mcp__git__*'], ['get_log*'], ['*log*'], [undefined, ['git']]]) {
    const [schemas, further] = find(query, groups);
    assert.equal(schemas, 'log0 log1 log2 log3 log4');
    assert.match(further, /^Also: mcp__git__get_log5, .*get_log14, and 5 more$/);
  }
  assert.deepEqual(find('get', ['docs']), ['page0 page1']);
  assert.deepEqual(find('select:get_page1,GET-LOG7'), ['page1 log7']);
  assert.equal(find('log')[1].split(', ').length, 10);
  assert.match(find(`${'*g'.repeat(2000)}!`)[1], /^No parked tool/);
  assert.throws(() => find('x', ['gti']), /Unknown group "gti". Nearest: git/);
});

test('a query in another language is told which one to try', () => {
  const chinese = [{ name: 'mcp__maps__get_x', description: '查询城市天气', parameters: {} }];
  assert.match(find('读取文件').at(-1), /try English keywords/);
  assert.match(find('查询日志', [], chinese).at(-1), /try English keywords/);
  assert.match(find('weather', [], chinese).at(-1), /try English or Chinese keywords/);
  assert.deepEqual(find('page', [], chinese), ['page0 page1']);
});

test('a wrapped call is the same in its pieces and at its end, and its text cannot name another tool', () => {
  const parked = tools('git', 2, 'log');
  const table = { tools: parked, parkedByName: new Map(parked.map((tool) => [tool.name, tool])) };
  const wrap = (json) => {
    const rewrite = createCallRewriter(table, new Set(['tool_gate']), false);
    const pieces = [...json].map((argumentsDelta, at) =>
      rewrite({ type: 'tool-call-delta', index: 0, name: at ? undefined : 'log0', argumentsDelta }),
    );
    const { block } = rewrite({
      type: 'block-end',
      index: 0,
      block: { type: 'tool-call', name: 'log0', arguments: json },
    });
    return [pieces.map(({ argumentsDelta }) => argumentsDelta).join(''), block.arguments];
  };
  const whole = '{"tool":"mcp__git__log0","arguments":{"a":"}"}}';
  assert.deepEqual(wrap('{"a":"}"}'), [whole, whole]);
  assert.deepEqual(JSON.parse(wrap('')[1]).arguments, {});
  assert.equal(JSON.parse(wrap('{},"tool":"log1"')[1]).tool, 'mcp__git__log0');
});

test('one stray call shows nothing, and the most used fill the budget', () => {
  assert.deepEqual(visible(chooseVisible([use('once', 1), use('c', 3), use('a', 9), use('b', 5)])), ['a', 'b']);
});

test('a visible tool gives way only to one used twice as much', () => {
  const holders = [use('a', 3, true), use('b', 4, true)];
  assert.deepEqual(visible(chooseVisible([...holders, use('c', 5)])), ['b', 'a']);
  assert.deepEqual(visible(chooseVisible([...holders, use('c', 7)])), ['b', 'c']);
});

test('an unused tool stays for many sessions, then fades and is forgotten', () => {
  const after = (sessions) => Array.from({ length: sessions }).reduce(fade, [use('a', 3, true)]);
  assert.deepEqual([visible(after(15)), visible(after(20)), after(40)], [['a'], [], []]);
});
