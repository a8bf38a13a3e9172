/** Follows one `fetch` from its socket to its last byte, and then gives its connection back to the pool. */
/// <reference lib="es2024.promise" />
import type { Socket } from 'node:net';
import { type RequestWatch, stockKeepMs } from '../../host/undici.ts';
import { type Connection, discard } from './pool.ts';
import type { Route } from './route.ts';

export interface Transfer {
  response: Promise<Response>;
  /** Resolves when the request starts to be written. It never does if the request fails before that. */
  started: Promise<void>;
  /**
   * Gives the response once its last byte has come or it has broken off, and undefined if there was none. It does not
   * wait for what we cannot follow: a `fetch` that is not undici's, or one that outlives the plugin.
   */
  ended: Promise<Response | undefined>;
  createdAt: number;
  /** Set once the request has started. */
  socket?: Socket;
  startedAt?: number;
  /** The request went to a socket that was already open, and has not been redirected from there. */
  isReused: boolean;
}

/** Without a `connection`, the request goes to whichever dispatcher it would have gone to. */
export function startTransfer(
  watch: RequestWatch,
  route: Route,
  connection: Connection | undefined,
  send: (additions: Pick<RequestInit, 'dispatcher'>) => Promise<Response>,
): Transfer {
  const started = Promise.withResolvers<void>();
  let lastEnd = Promise.withResolvers<void>();
  lastEnd.resolve();
  let requests = 0;

  const state: Pick<Transfer, 'createdAt' | 'socket' | 'startedAt' | 'isReused'> = {
    createdAt: performance.now(),
    isReused: connection?.idleSince !== undefined,
  };
  const response = watch.observe(
    {
      onCreate() {
        lastEnd = Promise.withResolvers();
        if (++requests > 1) state.isReused = false;
      },
      onSocket(socket, connectMs) {
        // We may have called `unref` while the socket's last response ended, and undici does not know that.
        state.socket = socket.ref();
        if (requests > 1) return;
        state.startedAt = performance.now();
        state.isReused = connectMs === undefined;
        if (connectMs !== undefined) route.noteHandshake(connectMs);
        started.resolve();
      },
      onEnd: () => lastEnd.resolve(),
    },
    () => send(connection ? { dispatcher: connection.dispatcher } : {}),
  );

  const ended = response.then(
    async (answer) => {
      await lastEnd.promise;
      if (connection) route.pool.giveBack(connection, state.socket, stockKeepMs(answer));
      return answer;
    },
    () => void (connection && discard(connection)),
  );
  return Object.assign(state, { response, ended, started: started.promise });
}

/** The promise's value, or undefined if it has none after `ms`. */
export function within<Value>(ms: number, promise: Promise<Value>): Promise<Value | undefined> {
  const late = Promise.withResolvers<undefined>();
  // If dsh was too busy to read an answer that came in time, the extra turn of the event loop reads it first.
  const timer = setTimeout(() => setImmediate(late.resolve, undefined), ms);
  return Promise.race([promise, late.promise]).finally(() => clearTimeout(timer));
}
