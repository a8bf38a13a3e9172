// A small MCP server for the gateway to proxy. `hold` is never answered; `log` tells what the server has received.
import { createInterface } from 'node:readline';

const readOnly = { readOnlyHint: true, title: 'Look up' };
const tools = ['lookup', 'hold', 'log', 'grow', 'crash', 'gw_stats'].map((name) => ({
  name,
  inputSchema: { type: 'object' },
  ...(name === 'lookup' && { annotations: readOnly }),
}));
const received = [];
const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));

const handlers = {
  lookup: (args) => ({
    content: [
      { type: 'text', text: 'found' },
      { type: 'image', data: 'AAAA', mimeType: 'image/png' },
    ],
    structuredContent: args,
    _meta: { cached: true },
  }),
  hold: () => undefined,
  log: () => ({ content: [], structuredContent: { received, pid: process.pid, env: process.env } }),
  grow() {
    tools.push({ name: 'grown', inputSchema: { type: 'object' } });
    send({ method: 'notifications/tools/list_changed' });
    return { content: [] };
  },
  crash() {
    console.error('out of cheese');
    process.exit(3);
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  received.push(params?.name ?? method);
  if (method === 'initialize') send({ id, result: { protocolVersion: params.protocolVersion, capabilities: {} } });
  if (method === 'tools/list') send({ id, result: { tools } });
  const result = method === 'tools/call' && handlers[params.name](params.arguments);
  if (result) send({ id, result });
}
