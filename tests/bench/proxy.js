// The built `proxy` between the official SDK's client and a server: what it guesses, and what passing through it costs.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { PROJECT } from '../bed/install.js';
import { connect } from '../bed/sdk-client.js';
import { scratch } from '../support/scratch.js';
import { alternate, median, round, show } from './measure.js';
import { readDomain, shuffled } from './predictor/traces.js';

/** Real agents and tools take a hundred times longer. These keep the replay short. */
const THINK_MS = 15;
const TOOL_MS = 5;

export async function run({ data }) {
  const domains = ['retail', 'airline'].map((name) => readDomain(data, name));
  const rows = [];
  for (const domain of domains) {
    rows.push(await replay(`${domain.name}, all tasks`, domain.tools, domain.episodes));
    const scored = domain.episodes.filter(({ isForTuning }) => !isForTuning);
    rows.push(await replay(`${domain.name}, scored tasks`, domain.tools, scored));
  }
  return [
    ...show('Through the proxy: one connection, no user text, a cold start', rows),
    ...show('Passing through the proxy (median ms)', [await smallCalls(), await largeResult(2), await largeResult(20)]),
  ];
}

function replayServer(tools, calls) {
  const path = join(scratch(), 'recording.json');
  const keyOf = ({ name, args }) => JSON.stringify([name, Object.entries(args).sort()]);
  const replies = Object.fromEntries(calls.toReversed().map((call) => [keyOf(call), call]));
  const listed = tools.map(({ name, parameters }) => ({ name, inputSchema: parameters }));
  writeFileSync(path, JSON.stringify({ tools: listed, replies }));
  const args = [fileURLToPath(new URL('replay-server.js', import.meta.url)), path, String(TOOL_MS)];
  return { command: process.execPath, args };
}

function proxied({ command, args }, guessable) {
  const flags = guessable.flatMap((name) => ['--guess', name]);
  const proxyArgs = [join(PROJECT, 'dist/cli.js'), 'proxy', ...flags, '--', command, ...args];
  return { command: process.execPath, args: proxyArgs, env: { DSH_HOME: scratch() } };
}

/** A read is a hit if the call that answered it reached the server before the host asked. */
async function replay(traces, tools, episodes) {
  const calls = shuffled(episodes, 1).flatMap(({ events }) => events.flatMap((event) => event.calls ?? []));
  const reads = tools.flatMap(({ name, prefetch }) => (prefetch ? name : []));
  const client = await connect(proxied(replayServer(tools, calls), reads));
  await client.listTools();
  let hits = 0;
  for (const { name, args } of calls) {
    await sleep(THINK_MS);
    const askedAt = process.hrtime.bigint();
    const { arrivedAt } = await client.callTool({ name, arguments: args });
    hits += Number(BigInt(arrivedAt) < askedAt);
  }
  const { received } = await client.listPrompts();
  await client.close();
  const sent = calls.map(({ name, args }) => [name, args]);
  const writesIn = (list) => list.filter(([name]) => !reads.includes(name));
  assert.deepEqual(writesIn(received), writesIn(sent), "The server must see exactly the host's writes");
  const readCount = sent.length - writesIn(sent).length;
  return {
    traces,
    reads: readCount,
    'running or done %': round((100 * hits) / readCount, 1),
    'wasted per hit': round((received.length - sent.length) / hits),
    writes: writesIn(sent).length,
  };
}

function compared(call, [direct, proxy]) {
  return { call, direct: round(direct, 3), proxy: round(proxy, 3), added: round(proxy - direct, 3) };
}

/** Every call has a new id, so no guess answers one. */
async function smallCalls() {
  const server = replayServer([{ name: 'echo', parameters: { type: 'object' } }], []);
  const clients = await Promise.all([server, proxied(server, ['echo'])].map((program) => connect(program)));
  const time = (client) => async (index) => {
    const began = performance.now();
    await client.callTool({ name: 'echo', arguments: { id: `id-${index}`, size: 200 } });
    return performance.now() - began;
  };
  const times = await alternate(3000, clients.map(time));
  await Promise.all(clients.map((client) => client.close()));
  return compared('200 characters', times.map(median));
}

/** Read without the SDK, whose own buffering grows with the square of a message's size and would hide ours. */
async function largeResult(megabytes) {
  const server = replayServer([], []);
  const children = [server, proxied(server, ['echo'])].map(({ command, args, env }) => spawn(command, args, { env }));
  const time = (child) => {
    const lines = createInterface({ input: child.stdout });
    return async (id) => {
      const params = { name: 'echo', arguments: { id: `id-${id}`, size: megabytes * 1e6 } };
      const began = performance.now();
      child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id, method: 'tools/call', params })}\n`);
      await once(lines, 'line');
      return performance.now() - began;
    };
  };
  const times = await alternate(9, children.map(time));
  for (const child of children) child.stdin.end();
  await Promise.all(children.map((child) => once(child, 'exit')));
  return compared(`${megabytes} MB`, times.map(median));
}
