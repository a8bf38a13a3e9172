/** The connections that we keep to one server. Each has a dispatcher of its own, so we choose the socket of a request. */
import type { Socket } from 'node:net';
import type { Dispatcher } from '../../host/undici.ts';

/** Just under the idle limit of most load balancers, which is a minute. */
export const KEEP_MS = 55_000;
/** TCP probes keep a router from forgetting an idle socket, and close one whose other end is gone. */
const TCP_PROBE_AFTER_MS = 5000;

export interface Connection {
  dispatcher: Dispatcher;
  /** When its last response ended. Undefined until it has had one. */
  idleSince?: number;
  /** When stock dsh would have closed it. */
  stockClosesAt?: number;
}

export interface Pool {
  /** The open connection that was used last, if one is free. Given `wanted`, only that one. */
  take(wanted?: Connection): Connection | undefined;
  /** Takes back a connection whose response has ended. It is kept for `KEEP_MS`, or for stock's time if longer. */
  giveBack(connection: Connection, socket: Socket | undefined, stockKeepMs: number): void;
  closeIdle(): void;
  /** Requests in flight are left to finish. */
  close(): void;
}

export function createPool(): Pool {
  // These are wall-clock times, because timers stand still while a laptop sleeps and its sockets die.
  const idle = new Map<Connection, { socket: Socket; expiresAt: number }>();
  let isClosed = false;

  function closeIdle() {
    for (const connection of idle.keys()) discard(connection);
    idle.clear();
  }

  return {
    closeIdle,
    take(wanted) {
      for (const [connection, { socket, expiresAt }] of idle) {
        if (!socket.destroyed && Date.now() < expiresAt) continue;
        idle.delete(connection);
        discard(connection);
      }
      const chosen = wanted ?? [...idle.keys()].at(-1);
      return chosen && idle.delete(chosen) ? chosen : undefined;
    },
    giveBack(connection, socket, stockKeepMs) {
      if (isClosed || !socket || socket.destroyed) return discard(connection);
      socket.setKeepAlive(true, TCP_PROBE_AFTER_MS);
      connection.idleSince = Date.now();
      connection.stockClosesAt = Date.now() + stockKeepMs;
      idle.set(connection, { socket, expiresAt: Date.now() + Math.max(KEEP_MS, stockKeepMs) });
    },
    close() {
      isClosed = true;
      closeIdle();
    },
  };
}

export function discard({ dispatcher }: Connection): void {
  dispatcher.close().catch(() => {});
}
