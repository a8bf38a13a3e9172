/** The server side of MCP over a pair of streams: framing, handshake, dispatch and cancellation. */
import type { Readable, Writable } from 'node:stream';
import { MCP_HANDSHAKE, type McpResult, type McpTool, splitLines } from '../../../mod.ts';
import { fieldsOf, isRecord, messageOf } from '../../rules/values.ts';

const MAX_MESSAGE_LENGTH = 64e6;
const PROTOCOL_VERSIONS = [MCP_HANDSHAKE.protocolVersion, '2025-03-26', '2024-11-05'];
const PARSE_ERROR = -32700;
const INVALID_REQUEST = -32600;
const METHOD_NOT_FOUND = -32601;
const INVALID_PARAMS = -32602;

export interface ToolRequest {
  name: string;
  args: Record<string, unknown>;
  meta: Record<string, unknown>;
  signal: AbortSignal;
}

export interface ToolHost {
  listTools(): Promise<McpTool[]>;
  /** Called in the order of arrival. A throw or a rejection becomes a result with `isError`. */
  callTool(request: ToolRequest): McpResult | Promise<McpResult>;
}

export interface McpServer {
  /** Resolves when the client has gone. */
  closed: Promise<void>;
  notifyToolsChanged(): void;
}

export function serveMcp(host: ToolHost, input: Readable, output: Writable): McpServer {
  const inFlight = new Map<unknown, AbortController>();
  let initialized = false;

  const send = (message: object) => void output.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  const refuse = (id: unknown, code: number, message: string) => send({ id, error: { code, message } });

  const callTool = async (id: unknown, { name, arguments: args = {}, _meta: meta }: Record<string, unknown>) => {
    if (typeof name !== 'string' || !isRecord(args)) {
      return refuse(id, INVALID_PARAMS, 'tools/call needs a name, and arguments that are an object');
    }
    const controller = new AbortController();
    inFlight.set(id, controller);
    let result: McpResult;
    try {
      const answer = host.callTool({ name, args, meta: fieldsOf(meta), signal: controller.signal });
      // Waiting only when we must keeps the answers to pipelined requests in order.
      result = answer instanceof Promise ? await answer : answer;
    } catch (error) {
      result = { content: [{ type: 'text', text: `${name.slice(0, 256)}: ${messageOf(error)}` }], isError: true };
    }
    inFlight.delete(id);
    if (!controller.signal.aborted) send({ id, result });
  };

  const answer = (id: unknown, method: string, params: Record<string, unknown>) => {
    switch (method) {
      case 'initialize':
        initialized = true;
        return send({ id, result: handshake(params.protocolVersion) });
      case 'ping':
        return send({ id, result: {} });
      case 'tools/list':
        return host.listTools().then((tools) => send({ id, result: { tools } }));
      case 'tools/call':
        return callTool(id, params);
      default:
        return refuse(id, METHOD_NOT_FOUND, `Method not found: ${method.slice(0, 100)}`);
    }
  };

  const receive = (line: string) => {
    if (!line.trim()) return;
    let message: unknown;
    try {
      message = JSON.parse(line);
    } catch {
      return refuse(null, PARSE_ERROR, 'a message must be one line of JSON');
    }
    if (!isRecord(message)) return refuse(null, INVALID_REQUEST, 'a message must be a JSON object');
    const { id, method } = message;
    const params = fieldsOf(message.params);
    if (typeof method !== 'string') refuse(id ?? null, INVALID_REQUEST, 'a message must have a method');
    else if (id !== undefined) answer(id, method, params);
    else if (method === 'notifications/cancelled') inFlight.get(params.requestId)?.abort();
  };

  const tooLong = () => refuse(null, INVALID_REQUEST, `a message must be at most ${MAX_MESSAGE_LENGTH} characters`);
  const feed = splitLines(receive, tooLong, MAX_MESSAGE_LENGTH);
  input
    .setEncoding('utf8')
    .on('data', feed)
    .on('end', () => feed('\n'));
  return {
    closed: new Promise((resolve) => {
      input.on('end', resolve).on('error', () => resolve());
      output.on('error', () => resolve());
    }),
    notifyToolsChanged() {
      if (initialized) send({ method: 'notifications/tools/list_changed' });
    },
  };
}

function handshake(requested: unknown) {
  return {
    protocolVersion: PROTOCOL_VERSIONS.find((version) => version === requested) ?? MCP_HANDSHAKE.protocolVersion,
    capabilities: { tools: { listChanged: true } },
    serverInfo: { name: 'dsh-slipstream-gateway', version: MCP_HANDSHAKE.clientInfo.version },
  };
}
