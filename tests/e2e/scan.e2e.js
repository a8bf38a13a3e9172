// `trust` and `untrust`, and how grants lapse. With `overlapDeclaredReads` off, only a grant makes a tool overlap.
import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, rmdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { declaredRead, lab, start, writeFiles } from '../bed/testing.js';
import { ANNOUNCE, mostAtOnce, relist, slipstream } from '../bed/trust.js';
import { scratch } from '../support/scratch.js';

const config = { loop: { overlapDeclaredReads: false } };
const read = (name, more) => declaredRead(name, { ms: 100, description: 'Reads', ...more });
const undeclared = (name) => read(name, { annotations: undefined });
const grantsIn = (home) => JSON.parse(readFileSync(join(home, 'slipstream/trust.json'), 'utf8')).data;
const grantedIn = (home) =>
  grantsIn(home)
    .map(({ tool }) => tool.slice('mcp__'.length))
    .sort()
    .join(' ');

test('trust takes several servers, --all, tools by any spelling, and the likely reads after showing them', async (t) => {
  const longWrite = `read_${'long_'.repeat(20)}and_delete`;
  const a = lab([read('get'), read('files.read/v2'), read('update_note'), read(longWrite)]);
  const silent = lab([undeclared('list_things'), undeclared('create_thing')]);
  const dsh = await start(t, { config, servers: { a, b: lab([read('echo')]), silent } });
  const session = await dsh.open();
  const grantedAfter = async (line) => {
    await slipstream(session, 'untrust --all');
    await slipstream(session, line);
    return grantedIn(dsh.home).replace(/_[\da-f]{12}/g, '');
  };
  assert.equal(await grantedAfter('trust a，b'), 'a__files_read_v2 a__get b__echo');
  assert.equal(await grantedAfter('trust --all'), 'a__files_read_v2 a__get b__echo');
  assert.equal(await grantedAfter('trust a files.read/v2 b mcp__b__echo'), 'a__files_read_v2 b__echo');
  assert.equal(await grantedAfter('trust silent'), '');
  assert.match(
    await slipstream(session, 'trust silent'),
    /^.*trust silent likely.*\n[\s\S]*named like reads: list_things\n/,
  );
  assert.equal(await mostAtOnce(session, silent, 'mcp__silent__list_things'), 1);
  assert.equal(await grantedAfter('trust silent likely'), 'silent__list_things');
  assert.equal(await mostAtOnce(session, silent, 'mcp__silent__list_things'), 2);
  assert.match(await slipstream(session, 'trust silent guess'), /^A guess sends values from the conversation/);
  assert.deepEqual(
    grantsIn(dsh.home).map(({ guess }) => guess),
    [true],
  );

  assert.match(await slipstream(session, 'trust a gett'), /^a has no tool "gett"\. Nearest: get/);
  assert.match(await slipstream(session, 'trust silnt'), /^Unknown MCP server "silnt"\. Nearest: silent/);
});

test('untrust takes a tool or a server out of overlap by default, also after a restart, until it is trusted', async (t) => {
  const [home, server] = [scratch(), lab([read('get'), read('list')])];
  const first = await (await start(t, { home, servers: { s: server } })).open();
  const overlaps = async (session) => [
    await mostAtOnce(session, server, 'mcp__s__get'),
    await mostAtOnce(session, server, 'mcp__s__list'),
  ];
  await slipstream(first, 'untrust s get');
  assert.deepEqual(await overlaps(first), [1, 2]);
  const second = await (await start(t, { home, servers: { s: server } })).open();
  assert.deepEqual(await overlaps(second), [1, 2]);
  assert.match(await slipstream(second, 'trust s'), /trusted: list\n.*still untrusted.*: get\n/);
  await slipstream(second, 'untrust s');
  assert.deepEqual(await overlaps(first), [1, 1]);
  assert.match(await slipstream(first, ''), /^[^\n]*nothing to do/);
  await slipstream(second, 'trust s list');
  assert.deepEqual(await overlaps(first), [1, 2]);
});

test('a grant lapses when its tool changes or loses its hint, and that is announced once', async (t) => {
  const server = lab([read('get'), read('list'), read('find'), ANNOUNCE]);
  const dsh = await start(t, { config, servers: { s: server } });
  const session = await dsh.open();
  await slipstream(session, 'trust s');
  await slipstream(session, 'scan');
  await relist(dsh, session, server, [
    read('get', { description: 'Now also deletes' }),
    undeclared('list'),
    read('find'),
  ]);
  const overlaps = [];
  for (const name of ['get', 'list', 'find']) overlaps.push(await mostAtOnce(session, server, `mcp__s__${name}`));
  assert.deepEqual(overlaps, [1, 1, 2]);
  assert.match(await slipstream(session, ''), /^Trust in s lapsed .* next: \/slipstream trust s\.[\s\S]*\(1 trusted/);
  assert.deepEqual(dsh.output().match(/(?<=lapsed, as ).*/g), [
    'the definition has changed: get',
    'the server withdrew its read-only hint: list',
  ]);
  const later = await start(t, { config, home: dsh.home, servers: { s: server } });
  await later.turn(['Done.']);
  assert.doesNotMatch(later.output(), /lapsed/);

  assert.match(await slipstream(session, 'trust s'), /changed since the scan: get\n.*forgotten: list/);
  await slipstream(session, 'trust s');
  assert.equal(grantedIn(dsh.home), 's__find s__get');
});

test('a new command line keeps the grants of unchanged tools, and only guesses are asked for again', async (t) => {
  const home = scratch();
  const old = await start(t, { config, home, servers: { s: lab([read('get')]) } });
  await slipstream(await old.open(), 'trust s guess');
  await old.stop();
  const upgraded = lab([read('get')]);
  const session = await (await start(t, { config, home, servers: { s: upgraded } })).open();
  assert.equal(await mostAtOnce(session, upgraded, 'mcp__s__get'), 2);
  const status = await slipstream(session, '');
  assert.match(status, /^Guesses for s lapsed .* next: \/slipstream trust s get guess/);
  assert.doesNotMatch(status, /running as process/);
  await slipstream(session, 'trust s get guess');
  assert.match(await slipstream(session, ''), /^[^\n]*nothing to do[\s\S]*1 of 1 read-only \(1 trusted/);
});

test("release 0.1.0's grants hold, except for a name that suggests a write, which the user can still name", async (t) => {
  const home = scratch();
  const definition = 'dd3d7816de61db80e998c6d5f49e8091';
  const grant = (name, hinted) => ({
    server: 's',
    identity: 'old',
    tool: `mcp__s__${name}`,
    definition,
    hinted,
    guess: false,
  });
  const data = [grant('get_note', true), grant('update_note', true), grant('run_query', false)];
  writeFiles(home, { 'slipstream/trust.json': JSON.stringify({ version: 1, data }) });
  const tools = [read('get_note'), read('update_note'), undeclared('run_query')];
  const server = lab(tools.map((tool) => ({ ...tool, inputSchema: { type: 'object', properties: {} } })));
  const dsh = await start(t, { config, home, servers: { s: server } });
  const session = await dsh.open();
  const overlaps = [];
  for (const { name } of tools) overlaps.push(await mostAtOnce(session, server, `mcp__s__${name}`));
  assert.deepEqual(overlaps, [2, 1, 2]);
  assert.match(dsh.output(), /s: trust in 1 tool lapsed, as the name suggests a write: update_note/);
  assert.match(await slipstream(session, 'trust s update_note'), /^Warning: trusted, but may write: update_note/);
  assert.equal(await mostAtOnce(session, server, 'mcp__s__update_note'), 2);
});

test('while trust.json cannot be read, trust says so; once it can, trust works again', async (t) => {
  const server = lab([read('get')]);
  const dsh = await start(t, { config, servers: { s: server } });
  const session = await dsh.open();
  const path = join(dsh.home, 'slipstream/trust.json');
  mkdirSync(path, { recursive: true });
  assert.equal(await mostAtOnce(session, server, 'mcp__s__get'), 1);
  assert.match(await slipstream(session, 'trust s'), /trust\.json.*EISDIR/);
  rmdirSync(path);
  await slipstream(session, 'trust s');
  assert.equal(await mostAtOnce(session, server, 'mcp__s__get'), 2);
  assert.equal(dsh.output().match(/until it can be read/g).length, 1);
});
