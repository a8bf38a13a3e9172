/**
 * The only code that wraps `fetch` or listens to child processes. It passes a request to our features only if
 * dsh sends it to the model or to an MCP server; any other `fetch` in the process goes straight through.
 */
import { AsyncLocalStorage } from 'node:async_hooks';
import type { ChildProcess } from 'node:child_process';
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import type { Chunk, ModelRequest } from './types.ts';

/** One HTTP request with a JSON body, as dsh's adapters and MCP client make them. */
export interface WireCall {
  url: string;
  init: Omit<RequestInit, 'body'> & { body: string };
  /** The model request that this serves. Undefined for a request to an MCP server. */
  request?: ModelRequest;
}

type Send = (call: WireCall) => Promise<Response>;

/**
 * `send` passes the call on, to the next interceptor or to the `fetch` that we wrapped. An interceptor may let
 * through whatever `send` throws. If it throws an error of its own it is removed, and the call goes on without it.
 */
export type Interceptor = (call: WireCall, send: Send) => Promise<Response>;

export interface Wire {
  /** The interceptor added first is the outermost. Returns the function that removes it. */
  intercept(peer: 'model' | 'mcp', interceptor: Interceptor): () => void;
  /** The same stream, with the fetches that reading it causes marked as serving `request`. */
  follow(request: ModelRequest, stream: AsyncIterable<Chunk>): AsyncIterable<Chunk>;
  /** Announces each child process as it is created, before it has a command line or pipes. */
  onChild(listener: (child: ChildProcess) => void): void;
  /** The `fetch` that we wrapped, for a request that no interceptor should see. */
  fetch(url: string, init: RequestInit): Promise<Response>;
  /** Whether other code has wrapped `fetch` too: `inner` code sees a call after us, and `outer` code before us. */
  otherWrappers(): { inner: boolean; outer: boolean };
  close(): void;
}

/** A wrapper that could not be taken off when its wire closed keeps the `fetch` that it wrapped under this key. */
const RETIRED = Symbol.for('dsh-slipstream.retired-fetch');
type Fetch = typeof fetch & { [RETIRED]?: Fetch };

const MODEL_PATH = /\/(chat\/completions|messages|responses)(\?|$)/;

/** dsh's web search posts to a model path too, but never asks for a stream. */
const isModelCall = (url: string, body: string) => MODEL_PATH.test(url) && body.includes('"stream":true');
const isNodeFetch = (candidate: Fetch) => String(candidate).includes('internal/deps/undici');
const withoutRetired = (candidate: Fetch): Fetch =>
  candidate[RETIRED] ? withoutRetired(candidate[RETIRED]) : candidate;

/** `onFault` hears of each interceptor or listener that was removed because it threw. */
export function openWire(isMcpUrl: (url: string) => boolean | undefined, onFault: (error: unknown) => void): Wire {
  const serving = new AsyncLocalStorage<ModelRequest>();
  const interceptors = { model: new Set<Interceptor>(), mcp: new Set<Interceptor>() };
  const childListeners = new Set<(child: ChildProcess) => void>();
  let wrapped = withoutRetired(globalThis.fetch);

  /** A call that a faulty interceptor has already sent is not sent again: the server might run it twice. */
  async function sendThrough(chain: Interceptor[], call: WireCall, transmit: Send): Promise<Response> {
    const [interceptor, ...rest] = chain;
    if (!interceptor) return transmit(call);
    let sent: Promise<Response> | undefined;
    const send: Send = (next) => {
      sent = sendThrough(rest, next, transmit);
      return sent;
    };
    try {
      return (await interceptor(call, send)) ?? (await (sent ?? send(call)));
    } catch (error) {
      if (call.init.signal?.aborted) throw error;
      // If the request itself failed, this throws its error, and the interceptor is not at fault.
      const response = await sent;
      if (interceptors[call.request ? 'model' : 'mcp'].delete(interceptor)) onFault(error);
      return response ?? send(call);
    }
  }

  const wrapper: Fetch = (...args) => {
    const [input, init] = args;
    if (typeof init?.body !== 'string' || input instanceof Request) return wrapped(...args);
    const url = String(input);
    const served = serving.getStore();
    const request = served && isModelCall(url, init.body) ? served : undefined;
    const isMcp = !request && interceptors.mcp.size > 0 && init.body.includes('"jsonrpc"') && isMcpUrl(url);
    const chain = request ? [...interceptors.model] : isMcp ? [...interceptors.mcp] : [];
    if (!chain.length) return wrapped(...args);
    const transmit: Send = async (call) => wrapped(call.url === url ? input : call.url, call.init);
    return sendThrough(chain, { url, init: init as WireCall['init'], request }, transmit);
  };
  globalThis.fetch = wrapper;

  /** A plugin that wrapped `fetch` before us takes our wrapper off with its own when it unloads. */
  function wrapAgainIfRemoved() {
    const current: Fetch = globalThis.fetch;
    if (current === wrapper || wrapper[RETIRED] || !(current[RETIRED] || isNodeFetch(current))) return;
    wrapped = withoutRetired(current);
    globalThis.fetch = wrapper;
  }

  function announceChild(message: unknown) {
    for (const listener of childListeners) {
      try {
        listener((message as { process: ChildProcess }).process);
      } catch (error) {
        childListeners.delete(listener);
        onFault(error);
      }
    }
  }
  subscribe('child_process', announceChild);

  return {
    intercept(peer, interceptor) {
      interceptors[peer].add(interceptor);
      return () => void interceptors[peer].delete(interceptor);
    },
    follow: (request, stream) => ({
      [Symbol.asyncIterator]() {
        wrapAgainIfRemoved();
        const iterator = stream[Symbol.asyncIterator]();
        return { next: () => serving.run(request, () => iterator.next()), return: iterator.return?.bind(iterator) };
      },
    }),
    onChild: (listener) => void childListeners.add(listener),
    fetch: async (url, init) => wrapped(url, init),
    otherWrappers: () => ({ inner: !isNodeFetch(wrapped), outer: globalThis.fetch !== wrapper }),
    close() {
      unsubscribe('child_process', announceChild);
      interceptors.model.clear();
      interceptors.mcp.clear();
      serving.disable();
      // If another plugin has wrapped `fetch` since, it still calls our wrapper, which now only passes calls on.
      wrapper[RETIRED] = wrapped;
      if (globalThis.fetch === wrapper) globalThis.fetch = wrapped;
    },
  };
}
