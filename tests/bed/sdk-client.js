// The official MCP SDK's client, from the pinned host's packages.
import { createRequire } from 'node:module';

const requireFromHost = createRequire(import.meta.url);
const { Client } = requireFromHost('@modelcontextprotocol/sdk/client/index.js');
const { StdioClientTransport } = requireFromHost('@modelcontextprotocol/sdk/client/stdio.js');

export const schemas = requireFromHost('@modelcontextprotocol/sdk/types.js');

/** `prepare(client)` runs before the handshake. */
export async function connect(server, { capabilities, prepare } = {}) {
  const client = new Client({ name: 'test', version: '1' }, { capabilities });
  prepare?.(client);
  await client.connect(new StdioClientTransport({ ...server, stderr: 'ignore' }));
  return client;
}
