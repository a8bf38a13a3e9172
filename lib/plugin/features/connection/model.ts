/** Sends each step's model request the shortest way, and sends it again plainly if that way turns out to be closed. */
import type { ConnectionConfig } from '../../config.ts';
import type { Agent } from '../../host/types.ts';
import type { Interceptor, Wire, WireCall } from '../../host/wire.ts';
import { type Feature, warn } from '../../runtime/feature.ts';
import type { EarlyUploads } from './early-upload.ts';
import { deliver, type ModelTransfer, waitForEnding } from './ending.ts';
import type { Connection } from './pool.ts';
import { type Answer, answerOf, answerOfKept, answerOfUpload } from './resend.ts';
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

export function modelInterceptor(feature: Feature, parts: ModelParts): Interceptor {
  const { config, wire, transport, uploads } = parts;

  function start(route: Route, connection: Connection | undefined, send: (init: RequestInit) => Promise<Response>) {
    const controller = new AbortController();
    const { signal } = controller;
    const transfer = startTransfer(transport.watch, route, connection, (additions) => send({ ...additions, signal }));
    return Object.assign(transfer, { abort: () => controller.abort() });
  }

  function uploadNext(agent: Agent, call: WireCall, route: Route, connect: (() => Connection) | undefined) {
    const open = (init: RequestInit) =>
      start(route, connect && (route.pool.take() ?? connect()), (own) => wire.fetch(call.url, { ...init, ...own }));
    feature.guard(uploads.begin)(agent, call, route, open);
  }

  return async (call, send) => {
    const { request, init } = call;
    // A title or a summary is made beside the turn, and its server may take much longer to answer than for a step.
    if (!request || request.purpose) return send(call);
    const askedAt = performance.now();
    const agent = request.sessionId ? feature.ctx.agents.get(request.sessionId) : undefined;
    const route = transport.routeOf(call);
    const keepsSocket = config.keepAlive && !route.isPaused;
    const connector = transport.connectorFor(call);
    const connect = keepsSocket ? connector : undefined;
    const { inner, outer } = wire.otherWrappers();
    parts.neighbours = { hasWrapper: inner || outer, choosesSockets: !connector };
    const uploader = config.earlyUpload && connector && !outer ? agent : undefined;
    if (agent && !uploader) uploads.drop(agent);
    if (init.signal?.aborted || !(keepsSocket || uploader)) return send(call);

    const transfers: ModelTransfer[] = [];
    const cancel = () => {
      for (const transfer of transfers) transfer.abort();
    };
    const sendPlainly = (connection = connect?.()) => {
      const transfer = start(route, connection, (own) => send({ ...call, init: { ...init, ...own, body: init.body } }));
      transfers.push(transfer);
      if (init.signal?.aborted) cancel();
      return transfer;
    };
    const onSentTwice = () =>
      warn(
        feature.ctx,
        `${route.host} was so slow to answer that it was sent one request twice; the copy was cancelled`,
      );
    const sending = { route, bytes: init.body.length, signal: init.signal, sendPlainly, onSentTwice };

    const stockHadSocket = route.takeStockSocket();
    const upload = uploader && uploads.claim(uploader, call);
    let answer: Answer;
    init.signal?.addEventListener('abort', cancel);
    try {
      if (upload) {
        transfers.push(upload.transfer);
        answer = await answerOfUpload(upload.transfer, uploads, sending);
      } else {
        let kept = connect && route.pool.take();
        if (connect && !kept) kept = await waitForEnding(route).then(() => route.pool.take());
        const idleMs = Date.now() - (kept?.idleSince ?? Date.now());
        const transfer = sendPlainly(kept);
        answer = keepsSocket
          ? await answerOfKept(transfer, { idleMs, stockHadSocket }, sending)
          : await answerOf(transfer);
      }
    } catch (error) {
      throw init.signal?.aborted ? init.signal.reason : error;
    } finally {
      init.signal?.removeEventListener('abort', cancel);
    }

    const { transfer, response } = answer;
    const isEarly = upload && transfer === upload.transfer;
    const waitedMs = Math.max(0, transfer.createdAt - askedAt);
    const bytes = sending.bytes - (isEarly ? upload.prefixLength : 0);
    route.noteAnswer({ bytes, ms: performance.now() - Math.max(askedAt, transfer.startedAt ?? 0) });
    if (isEarly) {
      const sentMs = Math.min(route.uploadMs(upload.prefixLength), askedAt - (transfer.startedAt ?? askedAt));
      transport.noteSaving(agent, 'early-upload', route.savedMs(stockHadSocket, true, 0) + sentMs);
    } else {
      const savedMs = route.savedMs(stockHadSocket, transfer.isReused, waitedMs);
      transport.noteSaving(agent, upload || !keepsSocket ? 'early-upload' : 'keep-alive', savedMs);
    }

    if (uploader && response.ok) {
      if (response.redirected) uploads.refuse(route, 'redirect');
      else uploadNext(uploader, call, route, connect);
    }
    return deliver(response, transfer, { route, signal: init.signal, keepsSocket });
  };
}
