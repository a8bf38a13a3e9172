// What lies between dsh and a server, all on loopback: dsh -> link (slow, may die) -> front (TLS, may be fussy) -> server.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request as httpRequest } from 'node:http';
import { createServer as createHttpsServer } from 'node:https';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { scratch } from '../support/scratch.js';

const [KEY, CERTIFICATE] = ['key.pem', 'certificate.pem'].map((name) => join(scratch(), name));
const REQUEST = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1 -subj /CN=localhost';
execFileSync(
  'openssl',
  [...REQUEST.split(' '), '-addext', 'subjectAltName=IP:127.0.0.1', '-keyout', KEY, '-out', CERTIFICATE],
  { stdio: 'pipe' },
);

/** The environment in which dsh trusts the front. */
export const TRUST = { NODE_EXTRA_CA_CERTS: CERTIFICATE };

/** A time that can be compared with one taken in another process. */
export const now = () => performance.timeOrigin + performance.now();

async function listen(server) {
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return server.address().port;
}

/**
 * Records each request and passes it on. A test may set these at any time:
 *   onHeaders(request, response, record)   before the body is read; returns true if it has answered
 *   onBody(request, response, record)      after it; the same
 *   beforeEnd(record)                      awaited between a response's last event and its HTTP end
 */
export async function startFront(targetUrl) {
  const sockets = new Map();
  const front = { requests: [], beforeEnd: () => sleep(5) };

  async function serve(request, response) {
    const { socket } = request;
    if (!sockets.has(socket)) sockets.set(socket, sockets.size);
    const { method, headers } = request;
    const isEarly = method === 'POST' && !headers['content-length'];
    const record = { method, headers, isEarly, socket, connection: sockets.get(socket) };
    front.requests.push(record);
    response.on('close', () => Object.assign(record, { isClosed: true, wasCut: !response.writableEnded }));
    if (await front.onHeaders?.(request, response, record)) return;
    const body = await buffer(request);
    record.receivedAt = now();
    record.body = body;
    record.hash = createHash('sha256').update(body).digest('hex');
    record.isStep = body.includes('"tools":[');
    if (await front.onBody?.(request, response, record)) return;

    const forwarded = httpRequest(new URL(request.url, targetUrl), { method, headers: endToEnd(headers) }).end(body);
    response.on('close', () => forwarded.destroy());
    const [answer] = await once(forwarded, 'response');
    response.writeHead(answer.statusCode, endToEnd(answer.headers)).flushHeaders();
    for await (const piece of answer) response.write(piece);
    await front.beforeEnd?.(record);
    response.end();
  }

  const options = { key: readFileSync(KEY), cert: readFileSync(CERTIFICATE), noDelay: true };
  const server = createHttpsServer(options, (request, response) =>
    serve(request, response).catch(() => response.destroy()),
  );
  // Like most load balancers, it keeps idle connections and does not say for how long.
  server.keepAliveTimeout = 0;
  front.port = await listen(server);
  front.url = `https://127.0.0.1:${front.port}`;
  return front;
}

/** The headers that are not about one hop's connection or framing. */
export function endToEnd(headers) {
  const isOfHop = (name) => /^(host|connection|keep-alive|transfer-encoding|content-length)$/.test(name);
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !isOfHop(name)));
}

/** Delays each direction by half a round trip, and a new connection by a whole one. All uploads share one rate. */
export async function startLink(port, { roundTripMs = 0, megabitsPerSecond = Number.POSITIVE_INFINITY } = {}) {
  const pairs = new Set();
  let uplinkFreeAt = 0;

  function carry(from, to, pair, dueAt) {
    let queue = Promise.resolve();
    const later = (bytes, action) => {
      const due = dueAt(bytes);
      queue = queue.then(async () => {
        if (due > now()) await sleep(due - now());
        if (!pair.death) action();
      });
    };
    from.on('data', (data) => {
      if (pair.death === 'reset') from.resetAndDestroy();
      else if (pair.death === 'closed') from.end();
      else later(data.length, () => to.write(data));
    });
    from.on('close', () => later(0, () => to.end())).on('error', () => {});
  }

  const server = createServer({ noDelay: true }, (client) => {
    const pair = { client, upstream: connect({ port, host: '127.0.0.1', noDelay: true }) };
    pairs.add(pair);
    client.on('close', () => pairs.delete(pair));
    const openAt = now() + roundTripMs;
    carry(client, pair.upstream, pair, (bytes) => {
      const sentAt = Math.max(now(), uplinkFreeAt) + (bytes * 8) / (megabitsPerSecond * 1000);
      uplinkFreeAt = sentAt;
      return Math.max(sentAt, openAt) + roundTripMs / 2;
    });
    carry(pair.upstream, client, pair, () => now() + roundTripMs / 2);
  });
  return {
    url: `https://127.0.0.1:${await listen(server)}`,
    /** The open connections die unnoticed. Their next bytes are met by a reset, a close, or nothing: `silent`. */
    kill(death) {
      for (const pair of pairs) {
        pair.death = death;
        pair.upstream.destroy();
      }
    },
  };
}

/** Options for `boot` that put a link and a front before the model. Both are added to `path`. */
export function through(path, settings = {}) {
  return {
    env: TRUST,
    async via(modelUrl) {
      path.front = await startFront(modelUrl);
      path.link = settings.isDirect ? undefined : await startLink(path.front.port, settings);
      return (path.link ?? path.front).url;
    },
  };
}

export const connectionsOf = (requests) => new Set(requests.map((request) => request.connection)).size;
