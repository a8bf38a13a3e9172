// An MCP server that answers each call with its result in a recording, and says when the call reached it.
// Usage: node replay-server.js RECORDING MS. The tool `echo` answers at once with `size` characters.
import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

const { tools, replies } = JSON.parse(readFileSync(process.argv[2], 'utf8'));
const received = [];
const send = (id, result) => process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', id, result })}\n`);
const text = (value, isError) => ({ content: [{ type: 'text', text: value }], isError });

createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line);
  if (method === 'initialize') {
    const serverInfo = { name: 'replay', version: '1' };
    send(id, { protocolVersion: params.protocolVersion, capabilities: { tools: {}, prompts: {} }, serverInfo });
  }
  if (method === 'tools/list') send(id, { tools });
  if (method === 'prompts/list') send(id, { prompts: [], received });
  if (method !== 'tools/call') return;
  if (params.name === 'echo') return send(id, text(params.arguments.id + 'x'.repeat(params.arguments.size)));
  const { result, isError } = replies[JSON.stringify([params.name, Object.entries(params.arguments).sort()])] ?? {
    result: 'Error: not found',
    isError: true,
  };
  received.push([params.name, params.arguments]);
  setTimeout(send, Number(process.argv[3]), id, {
    ...text(result, isError),
    arrivedAt: String(process.hrtime.bigint()),
  });
});
