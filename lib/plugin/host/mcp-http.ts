/** Just enough of MCP's streamable HTTP transport to list a server's tools. */
import { listAllTools, MCP_HANDSHAKE, type McpTool } from '../../../mod.ts';
import { parseArguments } from '../../rules/calls.ts';

const MAX_ANSWER_LENGTH = 64e6;

interface Answer {
  id?: number;
  result?: unknown;
  error?: { message: string };
}

export async function listOverHttp(url: string, own: Record<string, string>, signal: AbortSignal): Promise<McpTool[]> {
  const headers = new Headers(own);
  headers.set('content-type', 'application/json');
  headers.set('accept', 'application/json, text/event-stream');
  // A redirect could carry the user's headers to another host.
  const send = (method: string, body?: object) =>
    fetch(url, {
      method,
      headers,
      signal,
      redirect: 'manual',
      body: body && JSON.stringify({ jsonrpc: '2.0', ...body }),
    });
  let lastId = 0;

  const request = async <Result>(method: string, params: object): Promise<Result> => {
    const id = ++lastId;
    const response = await send('POST', { id, method, params });
    const session = response.headers.get('mcp-session-id');
    if (session) headers.set('mcp-session-id', session);
    if (!response.ok) await response.body?.cancel();
    for await (const message of response.ok ? messagesOf(response) : []) {
      if (message?.id === id && message.error) throw new Error(`it refused ${method}: ${message.error.message}`);
      if (message?.id === id && message.result) return message.result as Result;
    }
    throw new Error(`it gave no answer to ${method} (HTTP ${response.status})`);
  };

  const { protocolVersion } = await request<{ protocolVersion: string }>('initialize', MCP_HANDSHAKE);
  headers.set('mcp-protocol-version', protocolVersion);
  try {
    await (await send('POST', { method: 'notifications/initialized' })).body?.cancel();
    return await listAllTools((params) => request('tools/list', params));
  } finally {
    if (headers.has('mcp-session-id'))
      await send('DELETE').then(
        ({ body }) => body?.cancel(),
        () => {},
      );
  }
}

/** An event stream may stay open after its answer, so it is read event by event. */
async function* messagesOf(response: Response): AsyncGenerator<Answer | null> {
  const isEventStream = response.headers.get('content-type')?.includes('text/event-stream');
  let text = '';
  for await (const piece of response.body?.pipeThrough(new TextDecoderStream()) ?? []) {
    text += piece;
    if (text.length > MAX_ANSWER_LENGTH) throw new Error(`its answer is over ${MAX_ANSWER_LENGTH} characters`);
    if (!isEventStream || !piece.includes('\n')) continue;
    const events = text.split(/\r?\n\r?\n/);
    text = events.pop() ?? '';
    for (const event of events) yield parseArguments(event.match(/(?<=^data:).*/gm)?.join('\n') ?? '') as Answer;
  }
  if (!isEventStream) yield parseArguments(text) as Answer;
}
