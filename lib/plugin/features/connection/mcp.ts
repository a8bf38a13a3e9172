/**
 * Keeps the connections to HTTP MCP servers. A request may be a write, and one that meets a dead socket cannot be
 * told from one that the server ran, so none is ever sent twice. A socket that stock dsh would have closed by now
 * has to answer an empty OPTIONS request first, which takes one round trip where a TLS connection takes two.
 */
import { setTimeout as delay } from 'node:timers/promises';
import { stockKeepMs } from '../../host/undici.ts';
import type { Interceptor, Wire } from '../../host/wire.ts';
import type { Feature } from '../../runtime/feature.ts';
import type { Connection } from './pool.ts';
import type { Route } from './route.ts';
import { startTransfer, within } from './transfer.ts';
import type { Transport } from './transport.ts';

/** A check that takes this much longer than a handshake was not worth making. */
const CHECK_MARGIN_MS = 20;
/** Time for a server to close a connection that it has finished with. */
const CLOSING_MS = 20;

export function mcpInterceptor({ ctx }: Feature, wire: Wire, transport: Transport): Interceptor {
  /** The answer to one OPTIONS request, if it came promptly and left the connection open. */
  async function probe(connection: Connection, route: Route, url: string): Promise<Response | undefined> {
    const controller = new AbortController();
    const check = startTransfer(transport.watch, route, connection, async (additions) => {
      const init = { method: 'OPTIONS', redirect: 'manual', signal: controller.signal } as const;
      const response = await wire.fetch(url, { ...init, ...additions });
      await response.arrayBuffer();
      return response;
    });
    const answer = await within(route.promptMs, check.ended);
    if (!answer) controller.abort();
    // After a close, the dispatcher opens a new socket by itself, and an answer on that one proves nothing.
    return answer && check.isReused && route.pool.take(connection) ? answer : undefined;
  }

  /** The same connection if it is alive. */
  async function checked(connection: Connection, route: Route, url: string): Promise<Connection | undefined> {
    const startedAt = performance.now();
    let answer = await probe(connection, route, url);
    const wasQuick = performance.now() - startedAt < route.handshakeMs + CHECK_MARGIN_MS;
    // Some servers close the connection after an error without saying so. A second check finds out, in place of a call.
    if (answer && !answer.ok && !route.staysAfterError) {
      await delay(CLOSING_MS);
      answer = await probe(connection, route, url);
      route.staysAfterError = !!answer;
    }
    route.noteReuse(!!answer && wasQuick);
    return answer && connection;
  }

  return async (call, send) => {
    const route = transport.routeOf(call);
    const connect = transport.connectorFor(call);
    if (!connect || route.isPaused) return send(call);

    const askedAt = performance.now();
    const stockHadSocket = route.takeStockSocket();
    const free = route.pool.take();
    const needsCheck = free && Date.now() >= (free.stockClosesAt ?? 0);
    const kept = needsCheck ? await checked(free, route, call.url) : free;
    const transfer = startTransfer(transport.watch, route, kept ?? connect(), (additions) =>
      send({ ...call, init: { ...call.init, ...additions } }),
    );
    transfer.ended.then((response) => {
      if (response && !transfer.socket?.destroyed) route.noteStockSocket(stockKeepMs(response));
    });
    const response = await transfer.response;
    const savedMs = route.savedMs(stockHadSocket, transfer.isReused, transfer.createdAt - askedAt);
    transport.noteSaving(ctx.agents.currentInitiator(), 'keep-alive', savedMs);
    return response;
  };
}
