// An MCP server over HTTP, inside the test's process. It lists one tool a page, and every call answers `text`.
// It answers as JSON at /json and as events at /events, redirects /old to /events, and refuses anything else.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

export async function startHttpServer(tools, text) {
  const listedAt = [];
  const server = createServer(async (request, response) => {
    if (request.url === '/old') return response.writeHead(307, { location: '/events' }).end();
    if (request.method !== 'POST' || !['/json', '/events'].includes(request.url)) return response.writeHead(405).end();
    const { id, method, params = {} } = await json(request);
    if (id === undefined) return response.writeHead(202).end();
    if (method === 'tools/list') listedAt.push(request.url);
    const page = Number(params.cursor ?? 0);
    const results = {
      initialize: {
        protocolVersion: params.protocolVersion,
        capabilities: { tools: {} },
        serverInfo: { name: 'http', version: '1' },
      },
      'tools/list': { tools: [tools[page]], nextCursor: tools[page + 1] && String(page + 1) },
      'tools/call': { content: [{ type: 'text', text }] },
    };
    const message = JSON.stringify({ jsonrpc: '2.0', id, result: results[method] });
    if (request.url === '/json') return response.writeHead(200, { 'content-type': 'application/json' }).end(message);
    // The stream stays open after its answer, as MCP allows.
    response
      .writeHead(200, { 'content-type': 'text/event-stream' })
      .write(`event: message\r\ndata: ${message}\r\n\r\n`);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return {
    /** The path of each request for a page of tools. */
    listedAt,
    url: (path) => `http://127.0.0.1:${server.address().port}${path}`,
    close: () => server.close().closeAllConnections(),
  };
}
