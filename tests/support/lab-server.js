// An MCP server for tests. It keeps data, takes as long as it is told to, and logs every call.
// Usage: node lab-server.js LOG [CATALOG]. With a catalog file it lists those tools instead of its own.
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
const ownTools = Object.keys({ ...READS, ...WRITES }).map((name) => ({
  name,
  description: `The lab's ${name.replace('_', ' ')} tool.`,
  inputSchema: { type: 'object', properties: { key: { type: 'string' }, ms: { type: 'number' } } },
  annotations: { readOnlyHint: name in READS },
}));
const catalog = () => (catalogPath ? JSON.parse(readFileSync(catalogPath, 'utf8')) : ownTools);

async function callTool(id, { name, arguments: args = {} }) {
  log({ event: 'start', name, args });
  const controller = new AbortController();
  running.set(id, controller);
  // A read sees the data as it was when the call arrived, so one that starts too early is stale.
  const early = READS[name]?.(args);
  const tool = catalog().find((entry) => entry.name === name);
  const replay = tool?.replies?.[JSON.stringify(Object.entries(args).sort())];
  const ms = args.ms ?? tool?.ms ?? 0;
  const cancelled = ms && (await sleep(ms, false, { signal: controller.signal }).catch(() => true));
  running.delete(id);
  log({ event: cancelled ? 'cancel' : 'end', name, args });
  if (cancelled) return;
  const missing = tool?.inputSchema.required?.find((key) => !(key in args));
  if (missing) send({ id, error: { code: -32602, message: `${missing} is needed` } });
  else send({ id, result: early ?? WRITES[name]?.(args) ?? text(replay ?? `${name} ${JSON.stringify(args)}`) });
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
      send({ id, result: { tools: catalog().map(({ replies, ms, ...tool }) => tool) } });
    else if (method === 'tools/call') callTool(id, params);
    else if (method === 'notifications/cancelled') running.get(params.requestId)?.abort();
  });
