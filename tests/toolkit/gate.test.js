import assert from 'node:assert/strict';
import { test } from 'node:test';
import toolkit from './subject.js';

const { createRestrictor, groupTools, hiddenTools, matchTools, moveGroups, searchTools } = toolkit;
const named = (...names) => names.map((name) => ({ name }));
const namesOf = (tools) => tools.map(({ name }) => name);

test('a pattern is exact or a prefix, and ! wins wherever it stands', () => {
  const matches = matchTools(['!a_secret*', 'a_*', 'b.c']);
  assert.deepEqual(['a_x', 'a_secret_x', 'b.c', 'bxc', 'b.cd', 'xa_'].filter(matches), ['a_x', 'b.c']);
});

test("a named group wins a tool over the tool's server", () => {
  const groups = groupTools(named('mcp__my_db__get__all', 'mcp__win__use', 'mcp__win__x', 'read'), {
    desk: ['mcp__win__u*'],
  });
  assert.deepEqual(
    [...groups].map(([group, tools]) => [group, namesOf(tools)]),
    [
      ['my_db', ['mcp__my_db__get__all']],
      ['desk', ['mcp__win__use']],
      ['win', ['mcp__win__x']],
    ],
  );
});

test('parking hides kept tools too, and leaves the old state as it was', () => {
  const groups = groupTools(named('mcp__a__1', 'mcp__a__2', 'mcp__b__1'));
  const state = { parked: ['a'], kept: ['mcp__a__1'] };
  assert.equal(hiddenTools(moveGroups(state, groups, 'park'), groups).length, 3);
  assert.deepEqual(hiddenTools(moveGroups(state, groups, 'mount', ['a']), groups), []);
  assert.deepEqual(namesOf(hiddenTools(state, groups)), ['mcp__a__2']);
  assert.throws(() => moveGroups(state, groups, 'mount', ['c']), /Cannot mount: a group must be a or b, received 'c'/);
});

test('the restrictor leaves no gap between restrictions, and keeps the last if the next is refused', () => {
  const log = [];
  const hide = createRestrictor(({ deny }) => {
    if (deny[0] === 'unknown') throw new Error('refused');
    log.push(`+${deny}`);
    return () => log.push(`-${deny}`);
  });
  hide(['a']);
  assert.throws(() => hide(['unknown']), /refused/);
  hide(['b']);
  hide([]);
  hide([]);
  assert.deepEqual(log, ['+a', '+b', '-a', '-b']);
});

const catalog = [
  { name: 'get', description: 'Returns a value' },
  { name: 'get_get_all', description: 'get get get' },
  { name: 'createPullRequest', description: 'Opens a change for review' },
  { name: 'mcp__maps__route', description: '规划两地之间的驾车路线' },
  {
    name: 'weather',
    description: '查询城市天气',
    parameters: { properties: { zipCode: { type: 'string' }, odd: null } },
  },
  { name: '--' },
];

test('search reads camel case, word forms, parameters and Chinese', () => {
  const first = (query) => searchTools(catalog, query, 1)[0]?.name;
  assert.deepEqual(
    ['creating pull requests', 'zip code', '驾车路线', 'Beijing天气', 'nothing like it', ''].map(first),
    ['createPullRequest', 'weather', 'mcp__maps__route', 'weather', undefined, undefined],
  );
});

test('an exact name ranks first, and the limit holds', () => {
  for (const { name } of catalog) assert.equal(searchTools(catalog, ` ${name} `, 5)[0].name, name);
  assert.deepEqual(
    [0, 1, 9].map((limit) => searchTools(catalog, 'get', limit).length),
    [0, 1, 2],
  );
});

test('a catalog is indexed once, and again when it changes in place', () => {
  let reads = 0;
  const tools = [Object.defineProperty({ name: 'a' }, 'description', { get: () => `apple ${reads++}` })];
  searchTools(tools, 'apple', 5);
  searchTools(tools, 'pear', 5);
  assert.equal(reads, 1);
  tools[0] = { name: 'b', description: 'pear' };
  assert.deepEqual(namesOf(searchTools(tools, 'pear', 5)), ['b']);
});

test('* matches every name that is not excluded', () => {
  assert.deepEqual(['a', 'b', 'bc'].filter(matchTools(['*', '!b'])), ['a', 'bc']);
});

test('search reads the parameters of a tool as MCP lists it', () => {
  const tools = [{ name: 'a' }, { name: 'b', inputSchema: { properties: { zip: { description: 'A postal code' } } } }];
  assert.deepEqual(namesOf(searchTools(tools, 'postal', 5)), ['b']);
});
