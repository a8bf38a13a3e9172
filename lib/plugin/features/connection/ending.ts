/**
 * dsh aborts a model request as soon as it has read the last event, which destroys the socket unless the HTTP end
 * has come too. Here an abort after the last event waits for that end, and any earlier abort takes effect at once.
 */
import { stockKeepMs } from '../../host/undici.ts';
import type { Route } from './route.ts';
import { type Transfer, within } from './transfer.ts';

/** How long a server has to end its response after the last event. */
const END_LIMIT_MS = 1000;
/** The last events of the Chat Completions and Messages protocols. Text inside an event never holds a raw line break. */
const LAST_EVENT = /[\r\n](data: ?\[DONE\]|event: ?message_stop|data: ?\{"type": ?"message_stop")/;
const LONGEST_LAST_EVENT = 32;

export interface ModelTransfer extends Transfer {
  abort(): void;
}

/** The response for dsh to read. Without `keepsSocket`, an abort always takes effect at once. */
export function deliver(
  response: Response,
  transfer: ModelTransfer,
  { route, signal, keepsSocket }: { route: Route; signal: AbortSignal | null | undefined; keepsSocket: boolean },
): Response {
  const reader = response.body?.getReader();
  if (!reader) return response;
  let recentText = '\n';
  let hasSeenLastEvent = false;
  let hasLeft = false;
  let hasEnded = false;

  transfer.ended.then(() => {
    // Over HTTP/2 an abort closes only its own stream.
    const stockLosesSocket = hasLeft && Reflect.get(transfer.socket ?? {}, 'alpnProtocol') !== 'h2';
    if (!stockLosesSocket && !transfer.socket?.destroyed) route.noteStockSocket(stockKeepMs(response));
    hasEnded = true;
  });

  const leave = () => {
    signal?.removeEventListener('abort', onAbort);
    if (hasLeft) return;
    hasLeft = true;
    if (keepsSocket && hasSeenLastEvent && !hasEnded) readToEnd(reader, transfer, route);
    else transfer.abort();
  };

  let output: ReadableStreamDefaultController<Uint8Array>;
  const onAbort = () => {
    output.error(signal?.reason);
    leave();
  };
  const body = new ReadableStream<Uint8Array>(
    {
      start(controller) {
        output = controller;
      },
      async pull() {
        const { done, value } = await reader.read();
        if (done) {
          signal?.removeEventListener('abort', onAbort);
          return output.close();
        }
        recentText = recentText.slice(-LONGEST_LAST_EVENT) + Buffer.from(value).toString('latin1');
        hasSeenLastEvent ||= LAST_EVENT.test(recentText);
        output.enqueue(value);
      },
      cancel: leave,
    },
    { highWaterMark: 0 },
  );
  if (signal?.aborted) onAbort();
  else signal?.addEventListener('abort', onAbort);

  // The constructor refuses some statuses that a server can send, and takes no URL.
  const { headers, ok, status, statusText, url, redirected } = response;
  const fields = Object.entries({ ok, status, statusText, url, redirected }).map(([key, value]) => [key, { value }]);
  return Object.defineProperties(new Response(body, { headers }), Object.fromEntries(fields));
}

async function readToEnd(reader: ReadableStreamDefaultReader, transfer: ModelTransfer, route: Route): Promise<void> {
  const ending = { since: performance.now(), ended: transfer.ended };
  route.endings.add(ending);
  // Nobody is waiting for these bytes, so neither the socket nor the timer may keep dsh from exiting.
  transfer.socket?.unref();
  const timer = setTimeout(transfer.abort, END_LIMIT_MS).unref();
  transfer.ended.then(() => {
    clearTimeout(timer);
    route.endings.delete(ending);
    route.endLagMs = transfer.socket?.destroyed ? Number.POSITIVE_INFINITY : performance.now() - ending.since;
  });
  try {
    while (!(await reader.read()).done);
  } catch {
    // dsh has the whole answer, so a failure now costs only the socket.
  }
}

/** After a quick tool the last response may not have ended yet. This waits for it if that beats a new handshake. */
export async function waitForEnding(route: Route): Promise<void> {
  const [ending] = route.endings;
  if (!ending || ending.since + route.endLagMs - performance.now() > route.handshakeMs) return;
  if (!(await within(route.handshakeMs, ending.ended))) route.endLagMs = Number.POSITIVE_INFINITY;
}
