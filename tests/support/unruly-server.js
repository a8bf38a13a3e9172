// An MCP server that misbehaves on request, for the bridge's tests. `mute` never answers; `stubborn` will not leave.
import { Buffer } from 'node:buffer';
import process from 'node:process';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';

const mode = process.argv.at(-1);
const received = [];
const line = (message) => `${JSON.stringify({ jsonrpc: '2.0', ...message })}\r\n`;
const send = (message) => process.stdout.write(line(message));
const reply = (id, structuredContent) => send({ id, result: { content: [], structuredContent } });

const TOOLS = {
  received: (id) => reply(id, received),
  env: (id) => reply(id, { ...process.env }),
  pid: (id) => reply(id, process.pid),
  hang() {},
  refuse: (id) => send({ id, error: { code: -32602, message: 'bad arguments' } }),
  huge: (id) => reply(id, 'x'.repeat(200_000)),
  die: () => process.stderr.write(`${'noise '.repeat(2000)}the last words`, () => process.exit(3)),
  async trickle(id) {
    for (const byte of Buffer.from(line({ id, result: { content: [], structuredContent: '春🌱' } }))) {
      process.stdout.write(Buffer.of(byte));
      await sleep(1);
    }
  },
  chat(id) {
    process.stdout.write(`a log line\n\nnull\n42\n${JSON.stringify({ id })}\n`);
    send({ id: 'p', method: 'ping' });
    send({ id, method: 'roots/list' });
    send({ method: 'notifications/tools/list_changed' });
    reply(id, 'done');
  },
};

if (mode === 'stubborn') {
  process.on('SIGTERM', () => {});
  setInterval(() => {}, 1000);
}
console.log('Server starting...');
createInterface({ input: process.stdin }).on('line', (text) => {
  const message = JSON.parse(text);
  const { id, method, params } = message;
  received.push(message);
  if (method === 'initialize' && mode !== 'mute') send({ id, result: { protocolVersion: params.protocolVersion } });
  if (method === 'tools/call') TOOLS[params.name](id);
  if (method === 'tools/list')
    send({ id, result: params.cursor ? { tools: [{ name: 'b' }] } : { tools: [{ name: 'a' }], nextCursor: 'b' } });
});
