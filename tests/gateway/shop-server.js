// An MCP server for the proxy to stand before. `list` gives three new ids, `get` reads one, and `put` changes them all.
// It logs each message to the file in SHOP_LOG. The notification `configure/list` changes how it behaves.
import { appendFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';

const settings = { getMs: 0, isSerial: false, holds: [], failsGuesses: false, asksUser: false };
const takesId = { type: 'object', properties: { id: { type: 'string' } }, required: ['id'] };
const tools = [
  { name: 'list', inputSchema: { type: 'object' } },
  { name: 'get', inputSchema: takesId },
  { name: 'put', inputSchema: { type: 'object' } },
];
const held = [];
let [lastItem, version, queue] = [1000, 0, Promise.resolve()];

const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));
const text = (value) => ({ content: [{ type: 'text', text: JSON.stringify(value) }] });

const handlers = {
  list: () => text([1, 2, 3].map(() => `item-${++lastItem}`)),
  put: () => text(++version),
  async get({ id }, requestId) {
    const answer = text({ id, version });
    if (settings.asksUser) send({ id: `ask ${requestId}`, method: 'elicitation/create', params: {} });
    if (settings.getMs) await sleep(settings.getMs);
    return settings.failsGuesses && typeof requestId === 'string'
      ? { ...text(settings.failsGuesses), isError: true }
      : answer;
  },
};

async function callTool(id, { name, arguments: args, _meta: { progressToken } = {} }) {
  const progress = (step) =>
    progressToken && send({ method: 'notifications/progress', params: { progressToken, progress: step } });
  progress(1);
  // A held read has already seen the data, and a held write has not yet changed it.
  const early = name === 'get' && handlers.get(args, id);
  if (settings.holds.includes(name)) await new Promise((release) => held.push(release));
  const result = await (early || handlers[name](args));
  progress(2);
  // Written by hand, so that it holds a number which parsing would round.
  console.log(
    `{"result":${JSON.stringify(result).slice(0, -1)},"serial":12345678901234567891},"id":${JSON.stringify(id)},"jsonrpc":"2.0"}`,
  );
}

for await (const line of createInterface({ input: process.stdin })) {
  appendFileSync(process.env.SHOP_LOG, `${line}\n`);
  for (const { id, method, params } of [JSON.parse(line)].flat()) {
    if (method === 'initialize') send({ id, result: { protocolVersion: params.protocolVersion, capabilities: {} } });
    if (method === 'tools/list') send({ id, result: { tools } });
    if (method === 'ping') send({ id, result: { pid: process.pid, env: process.env } });
    // These three are named like listings, so that the proxy keeps its guesses.
    if (method === 'release/list') for (const release of held.splice(0)) release();
    if (method === 'say/list') send(params);
    if (method === 'configure/list') Object.assign(settings, params);
    if (method === 'tools/call')
      queue = settings.isSerial ? queue.then(() => callTool(id, params)) : callTool(id, params);
  }
}
