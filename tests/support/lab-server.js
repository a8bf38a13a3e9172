// An MCP server for tests. It keeps data, takes as long as it is told to, and logs every call.
// Usage: node lab-server.js LOG [CATALOG]. With a catalog file it lists those tools instead of its own.
// A catalog's tool may have:
//   ms         how long it takes            acts      the name of one of our own tools, which it behaves like
//   reply      its text, with {name} for an argument   replies   texts by arguments
//   atOnce     it refuses a call beyond this many      gapMs     it refuses a call this soon after the last one's start
//   workers    it queues calls beyond this many
import { appendFileSync, readFileSync } from 'node:fs';
import process from 'node:process';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';

const [logPath, catalogPath] = process.argv.slice(2);
const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==';
const data = new Map();
const running = new Map();
const log = (entry) => appendFileSync(logPath, `${JSON.stringify({ ...entry, at: Date.now() })}\n`);
const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
const text = (value) => ({ content: [{ type: 'text', text: String(value) }] });

const READS = {
  get: ({ key }) => text(data.get(key) ?? `no ${key}`),
  get_all: () => text(JSON.stringify([...data].sort())),
  get_error: ({ key }) => ({ ...text(`cannot get ${key}`), isError: true }),
  get_image: () => ({ content: [...text('a pixel').content, { type: 'image', mimeType: 'image/png', data: PIXEL }] }),
  get_large: ({ size }) => text('0123456789\n'.repeat(size / 11)),
  get_env: () => text(JSON.stringify(process.env)),
  wait_for: () => text('waited'),
};
const WRITES = {
  put: ({ key, value }) => text(`stored ${data.set(key, value).size}`),
  announce_change: () => {
    send({ method: 'notifications/tools/list_changed' });
    return text('announced');
  },
};
const OWN_PARAMETERS = { put: { value: { type: 'string' } }, get_large: { size: { type: 'number' } } };
const ownTools = Object.keys({ ...READS, ...WRITES }).map((name) => ({
  name,
  description: `The lab's ${name.replace('_', ' ')} tool.`,
  inputSchema: {
    type: 'object',
    properties: { key: { type: 'string' }, ms: { type: 'number' }, ...OWN_PARAMETERS[name] },
  },
  annotations: { readOnlyHint: name in READS },
}));
const catalog = () => (catalogPath ? JSON.parse(readFileSync(catalogPath, 'utf8')) : ownTools);

let lastStartAt = Number.NEGATIVE_INFINITY;
const queue = [];
let working = 0;

function refusalOf({ atOnce, gapMs } = {}) {
  if (running.size >= atOnce) return 'database is locked';
  if (performance.now() - lastStartAt < gapMs) return '429 Too Many Requests';
  lastStartAt = performance.now();
}

async function work(ms, signal, workers) {
  if (working >= workers) await new Promise((resolve) => queue.push(resolve));
  else working++;
  const cancelled = await sleep(ms, false, { signal }).catch(() => true);
  if (queue.length) queue.shift()();
  else working--;
  return cancelled;
}

async function callTool(id, { name, arguments: args = {} }) {
  const tool = catalog().find((entry) => entry.name === name);
  const refusal = refusalOf(tool);
  log({ event: refusal ? 'refuse' : 'start', name, args });
  if (refusal) return send({ id, result: { ...text(refusal), isError: true } });
  const controller = new AbortController();
  running.set(id, controller);
  const behaviour = tool?.acts ?? name;
  // A read sees the data as it was when the call arrived, so one that starts too early is stale.
  const early = READS[behaviour]?.(args);
  const reply =
    tool?.replies?.[JSON.stringify(Object.entries(args).sort())] ??
    tool?.reply?.replace(/\{(\w+)\}/g, (_, key) => args[key]);
  const ms = args.ms ?? tool?.ms ?? 0;
  const cancelled = ms && (await work(ms, controller.signal, tool?.workers));
  running.delete(id);
  log({ event: cancelled ? 'cancel' : 'end', name, args });
  if (cancelled) return;
  const missing = tool?.inputSchema.required?.find((key) => !(key in args));
  if (missing) send({ id, error: { code: -32602, message: `${missing} is needed` } });
  else send({ id, result: early ?? WRITES[behaviour]?.(args) ?? text(reply ?? `${name} ${JSON.stringify(args)}`) });
}

log({ event: 'boot', pid: process.pid });
createInterface({ input: process.stdin })
  .on('close', () => process.exit())
  .on('line', (line) => {
    const { id, method, params } = JSON.parse(line);
    if (method === 'initialize') {
      const serverInfo = { name: 'lab', version: '1' };
      send({
        id,
        result: { protocolVersion: params.protocolVersion, capabilities: { tools: { listChanged: true } }, serverInfo },
      });
    } else if (method === 'tools/list')
      send({
        id,
        result: { tools: catalog().map(({ ms, acts, reply, replies, atOnce, gapMs, workers, ...tool }) => tool) },
      });
    else if (method === 'tools/call') callTool(id, params);
    else if (method === 'notifications/cancelled') running.get(params.requestId)?.abort();
  });
