/**
 * Opens an agent's next model request while it is still busy with this one, and sends the history that both start
 * with. The server cannot run that request until `claim` sends the rest, so dropping it is always safe.
 */
import { lastingPrefix } from '../../../rules/request-prefix.ts';
import type { Agent } from '../../host/types.ts';
import type { WireCall } from '../../host/wire.ts';
import type { ModelTransfer } from './ending.ts';
import type { Route } from './route.ts';

/** Under the minute for which servers commonly wait for more of a body. */
const MAX_HOLD_MS = 50_000;
const MAX_HELD = 8;
const MAX_MISMATCHES_IN_A_ROW = 3;

/** Why a route gets no more early uploads: the HTTP status that refused one, or what else went wrong. */
export type Refusal = number | 'closed' | 'silent' | 'redirect' | 'mismatch';

interface Held {
  route: Route;
  envelope: string;
  prefix: string;
  transfer: ModelTransfer;
  body: ReadableStreamDefaultController<Uint8Array>;
  stopWatching(): void;
}

export interface Claimed {
  transfer: ModelTransfer;
  prefixLength: number;
}

export interface EarlyUploads {
  refusals: ReadonlyMap<Route, Refusal>;
  /** Starts the request that should follow `call`. `open` sends a request with these options to the same URL. */
  begin(agent: Agent, call: WireCall, route: Route, open: (init: RequestInit) => ModelTransfer): void;
  /** Finishes the agent's held request if `call` is that very request. Otherwise drops it. */
  claim(agent: Agent, call: WireCall): Claimed | undefined;
  /** Whether the answer to a claimed request may be about how it was sent, so that it must be sent again plainly. */
  mayBeRefusal(route: Route, response: Response): boolean;
  refuse(route: Route, refusal: Refusal): void;
  drop(agent: Agent): void;
  dropAll(): void;
}

/** Everything about a request but its body. */
function envelopeOf({ url, init: { body, signal, headers, ...options } }: WireCall): string {
  return JSON.stringify([url, options, [...new Headers(headers)]]);
}

export function createEarlyUploads(): EarlyUploads {
  const held = new Map<Agent, Held>();
  const refusals = new Map<Route, Refusal>();
  const mismatches = new Map<Route, number>();
  const accepting = new Set<Route>();
  const lastStatuses = new Map<Route, number>();

  function release(agent: Agent): Held | undefined {
    const upload = held.get(agent);
    held.delete(agent);
    upload?.stopWatching();
    return upload;
  }

  const drop = (agent: Agent) => release(agent)?.transfer.abort();

  function refuse(route: Route, refusal: Refusal) {
    refusals.set(route, refusal);
    for (const [agent, upload] of held) if (upload.route === route) drop(agent);
  }

  return {
    refusals,
    refuse,
    drop,
    dropAll: () => [...held.keys()].forEach(drop),

    begin(agent, call, route, open) {
      drop(agent);
      const cancel = call.request?.signal;
      const prefix = held.size < MAX_HELD && !refusals.has(route) && !cancel?.aborted && lastingPrefix(call.init.body);
      if (!prefix) return;

      let body!: Held['body'];
      const stream = new ReadableStream<Uint8Array>({
        start(controller) {
          body = controller;
          body.enqueue(Buffer.from(prefix));
        },
      });
      // A streamed body cannot be sent twice, so a redirect is left to the plain request that follows it.
      const transfer = open({ ...call.init, body: stream, duplex: 'half', redirect: 'manual' });

      const giveUp = () => drop(agent);
      const timer = setTimeout(giveUp, MAX_HOLD_MS).unref();
      cancel?.addEventListener('abort', giveUp);
      const stopWatching = () => {
        clearTimeout(timer);
        cancel?.removeEventListener('abort', giveUp);
      };
      const upload = { route, envelope: envelopeOf(call), prefix, transfer, body, stopWatching };
      held.set(agent, upload);

      // Any answer to a request that is still incomplete is a refusal.
      const refuseIfHeld = (refusal: Refusal) => held.get(agent) === upload && refuse(route, refusal);
      transfer.response.then(
        ({ status }) => refuseIfHeld(status),
        () => refuseIfHeld('closed'),
      );
    },

    claim(agent, call) {
      const upload = release(agent);
      if (!upload) return undefined;
      const { route, prefix, transfer, body } = upload;
      const isSame = upload.envelope === envelopeOf(call) && call.init.body.slice(0, prefix.length) === prefix;
      const mismatchesInARow = isSame ? 0 : (mismatches.get(route) ?? 0) + 1;
      mismatches.set(route, mismatchesInARow);
      if (mismatchesInARow >= MAX_MISMATCHES_IN_A_ROW) refuse(route, 'mismatch');
      if (!isSame) return void transfer.abort();
      body.enqueue(Buffer.from(call.init.body.slice(prefix.length)));
      body.close();
      return { transfer, prefixLength: prefix.length };
    },

    mayBeRefusal(route, { ok, status }) {
      const isRepeated = lastStatuses.get(route) === status;
      lastStatuses.set(route, status);
      if (ok) accepting.add(route);
      // Sending a busy server the request again at once would defeat dsh's back-off, so that needs a reason.
      const isBusy = status === 429 || (status >= 500 && accepting.has(route));
      return !ok && (!isBusy || isRepeated);
    },
  };
}
