// A bare MCP host that talks to the shop server through a real `proxy` process.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { scratch } from '../support/scratch.js';
import { until } from '../support/waiting.js';
import { cliPath } from './support.js';

export const SHOP = [process.execPath, fileURLToPath(new URL('shop-server.js', import.meta.url))];

export function startProxy(t, { flags = ['--guess', 'get'], server = SHOP, home = scratch(), env } = {}) {
  const log = join(scratch(), 'log');
  writeFileSync(log, '');
  const child = spawn(process.execPath, [cliPath, 'proxy', ...flags, '--', ...server], {
    env: { ...process.env, DSH_HOME: home, SHOP_LOG: log, ...env },
  });
  const exited = once(child, 'close');
  const [lines, errors, waiting] = [[], [], new Map()];
  let lastId = 0;
  child.stderr.on('data', (text) => errors.push(text));
  child.stdin.on('error', () => {});
  createInterface({ input: child.stdout }).on('line', (line) => {
    lines.push(line);
    const message = line.startsWith('{') && JSON.parse(line);
    if (!message.method) waiting.get(message.id)?.(message.result);
  });
  const send = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  const request = (method, params, id = ++lastId) => {
    send({ id, method, params });
    return Object.assign(new Promise((resolve) => waiting.set(id, resolve)), { id });
  };
  const received = () => readFileSync(log, 'utf8').split('\n').slice(0, -1);
  const messages = () => received().flatMap((line) => JSON.parse(line));
  const host = {
    child,
    exited,
    lines,
    send,
    request,
    /** The lines that reached the server. */
    received,
    stderr: () => errors.join(''),
    start: (name, args = {}, more = {}) => request('tools/call', { name, arguments: args, ...more }),
    call: async (...call) => JSON.parse((await host.start(...call)).content[0].text),
    configure: (params) => send({ method: 'configure/list', params }),
    release: () => send({ method: 'release/list' }),
    /** Each request to read the item that reached the server. */
    getsOf: (item) => messages().filter(({ params }) => params?.arguments?.id === item),
    /** Who sent each of those. */
    sendersOf: (item) => host.getsOf(item).map(({ id }) => (typeof id === 'string' ? 'proxy' : 'host')),
    guessCount: () => messages().filter(({ id, method }) => method === 'tools/call' && typeof id === 'string').length,
    cancelled: () => messages().flatMap(({ params }) => params?.requestId ?? []),
    /** Lists items, and resolves to them once the server has a guess for the first. */
    async listAndAwaitGuess(more) {
      const items = await host.call('list', {}, more);
      await until(() => host.getsOf(items[0]).length);
      return items;
    },
    async close() {
      child.stdin.end();
      return (await exited)[0];
    },
  };
  t.after(host.close);
  return host;
}

/** Lists items and reads the first, `rounds` times. */
export async function browse(host, rounds) {
  for (let round = 0; round < rounds; round++) await host.call('get', { id: (await host.call('list'))[0] });
}
