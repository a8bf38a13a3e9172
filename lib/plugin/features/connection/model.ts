/** Sends each step's model request the shortest way that is open to it, and counts the time that this saves. */
import type { ConnectionConfig } from '../../config.ts';
import type { Agent } from '../../host/types.ts';
import type { Interceptor, Wire, WireCall } from '../../host/wire.ts';
import { type Feature, warn } from '../../runtime/feature.ts';
import type { Claimed, EarlyUploads } from './early-upload.ts';
import { deliver, type ModelTransfer, waitForEnding } from './ending.ts';
import { type Connection, discard } from './pool.ts';
import { type Answer, answerOf, answerOfKept, answerOfUpload, type Sending } from './resend.ts';
import type { Route } from './route.ts';
import { startTransfer } from './transfer.ts';
import type { Transport } from './transport.ts';

export interface ModelParts {
  config: ConnectionConfig;
  wire: Wire;
  transport: Transport;
  uploads: EarlyUploads;
  /** Whether, at the latest request, other code wrapped `fetch`, or had a say in which socket it used. */
  neighbours: { hasWrapper: boolean; choosesSockets: boolean };
}

/** How one request may travel. */
interface Way {
  route: Route;
  keepsSocket: boolean;
  /** Undefined if the request must go to the dispatcher that it would have gone to without us. */
  connect: (() => Connection) | undefined;
  uploadsEarly: boolean;
}

export function modelInterceptor(feature: Feature, parts: ModelParts): Interceptor {
  const { config, wire, transport, uploads } = parts;

  function chooseWay(call: WireCall): Way {
    const route = transport.routeOf(call);
    const keepsSocket = config.keepAlive && !route.isPaused;
    const connect = transport.connectorFor(call);
    const { inner, outer } = wire.otherWrappers();
    parts.neighbours = { hasWrapper: inner || outer, choosesSockets: !connect };
    const uploadsEarly = config.earlyUpload && !!connect && !outer;
    return { route, keepsSocket, connect: keepsSocket ? connect : undefined, uploadsEarly };
  }

  function start(route: Route, connection: Connection | undefined, send: (own: RequestInit) => Promise<Response>) {
    const controller = new AbortController();
    const { signal } = controller;
    const transfer = startTransfer(transport.watch, route, connection, (additions) => send({ ...additions, signal }));
    return Object.assign(transfer, { abort: () => controller.abort() });
  }

  async function sendWhole({ route, connect, keepsSocket }: Way, stockHadSocket: boolean, sending: Sending) {
    if (!keepsSocket) return answerOf(sending.sendPlainly());
    const kept = connect && (route.pool.take() ?? (await waitForEnding(route).then(() => route.pool.take())));
    const idleMs = Date.now() - (kept?.idleSince ?? Date.now());
    if (kept && !stockHadSocket && route.isTooRisky(idleMs)) {
      discard(kept);
      return answerOf(sending.sendPlainly());
    }
    return answerOfKept(sending.sendPlainly(kept), { idleMs, stockHadSocket }, sending);
  }

  /** Until there is an answer, a cancel aborts every copy of the request. */
  async function ask(
    [call, send]: Parameters<Interceptor>,
    way: Way,
    upload: Claimed | undefined,
    stockHadSocket: boolean,
  ): Promise<Answer> {
    const { route } = way;
    const { signal, body } = call.init;
    const transfers: ModelTransfer[] = upload ? [upload.transfer] : [];
    const cancel = () => {
      for (const transfer of transfers) transfer.abort();
    };
    const sending: Sending = {
      route,
      signal,
      bytes: body.length,
      sendPlainly(connection = way.connect?.()) {
        const transfer = start(route, connection, (own) => send({ ...call, init: { ...call.init, ...own, body } }));
        transfers.push(transfer);
        if (signal?.aborted) cancel();
        return transfer;
      },
      onSentTwice: () =>
        warn(
          feature.ctx,
          `${route.host} was so slow to answer that it was sent one request twice; the copy was cancelled`,
        ),
    };
    signal?.addEventListener('abort', cancel);
    try {
      return await (upload
        ? answerOfUpload(upload.transfer, uploads, sending)
        : sendWhole(way, stockHadSocket, sending));
    } catch (error) {
      throw signal?.aborted ? signal.reason : error;
    } finally {
      signal?.removeEventListener('abort', cancel);
    }
  }

  const uploadNext = feature.guard((agent: Agent, call: WireCall, { route, connect }: Way) =>
    uploads.begin(agent, call, route, (init) =>
      start(route, connect && (route.pool.take() ?? connect()), (own) => wire.fetch(call.url, { ...init, ...own })),
    ),
  );

  return async (call, send) => {
    const { request, init } = call;
    // A title or a summary is made beside the turn, and its server may take much longer to answer than for a step.
    if (!request || request.purpose) return send(call);
    const askedAt = performance.now();
    const agent = request.sessionId ? feature.ctx.agents.get(request.sessionId) : undefined;
    const way = chooseWay(call);
    const { route, keepsSocket, uploadsEarly } = way;
    if (agent && !uploadsEarly) uploads.drop(agent);
    if (init.signal?.aborted || !(keepsSocket || uploadsEarly)) return send(call);

    const stockHadSocket = route.takeStockSocket();
    const upload = agent && uploads.claim(agent, call);
    const { transfer, response } = await ask([call, send], way, upload, stockHadSocket);

    const { createdAt, startedAt = askedAt, isReused } = transfer;
    const earlyBytes = upload?.transfer === transfer ? upload.prefixLength : 0;
    route.noteAnswer({ bytes: init.body.length - earlyBytes, ms: performance.now() - Math.max(askedAt, startedAt) });
    const savedMs = earlyBytes
      ? route.savedMs(stockHadSocket, true, 0) + Math.min(route.uploadMs(earlyBytes), askedAt - startedAt)
      : route.savedMs(stockHadSocket, isReused, createdAt - askedAt);
    transport.noteSaving(agent, upload || !keepsSocket ? 'early-upload' : 'keep-alive', savedMs);

    if (agent && uploadsEarly && response.ok) {
      if (response.redirected) uploads.refuse(route, 'redirect');
      else uploadNext(agent, call, way);
    }
    return deliver(response, transfer, { route, signal: init.signal, keepsSocket });
  };
}
