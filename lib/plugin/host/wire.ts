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
  init: RequestInit & { body: string };
  /** The model request that this serves. Undefined for a request to an MCP server. */
  request?: ModelRequest;
}

/** `send` passes the call on, to the next interceptor or to the `fetch` that we wrapped. */
export type Interceptor = (call: WireCall, send: (call: WireCall) => Promise<Response>) => Promise<Response>;

export interface Wire {
  /** The interceptor added first is the outermost. Returns the function that removes it. */
  intercept(peer: 'model' | 'mcp', interceptor: Interceptor): () => void;
  /** The same stream, with the fetches that reading it causes marked as serving `request`. */
  follow(request: ModelRequest, stream: AsyncIterable<Chunk>): AsyncIterable<Chunk>;
  /** Announces each child process as it is created, before it has a command line or pipes. Must not throw. */
  onChild(listener: (child: ChildProcess) => void): void;
  close(): void;
}

const MODEL_PATH = /\/(chat\/completions|messages|responses)(\?|$)/;

export function openWire(isMcpUrl: (url: string) => boolean): Wire {
  const serving = new AsyncLocalStorage<ModelRequest>();
  const interceptors = { model: new Set<Interceptor>(), mcp: new Set<Interceptor>() };
  const wrapped = globalThis.fetch;

  const wrapper: typeof fetch = (input, init) => {
    if (typeof init?.body !== 'string' || input instanceof Request) return wrapped(input, init);
    const url = String(input);
    const request = MODEL_PATH.test(url) ? serving.getStore() : undefined;
    const isMcp = !request && interceptors.mcp.size && init.body.includes('"jsonrpc"') && isMcpUrl(url);
    const chain = request ? [...interceptors.model] : isMcp ? [...interceptors.mcp] : [];
    const sendFrom =
      (depth: number) =>
      (call: WireCall): Promise<Response> =>
        chain[depth]?.(call, sendFrom(depth + 1)) ?? wrapped(call.url === url ? input : call.url, call.init);
    return sendFrom(0)({ url, init: init as WireCall['init'], request });
  };
  globalThis.fetch = wrapper;

  const childListeners = new Set<(child: ChildProcess) => void>();
  const announceChild = (message: unknown) => {
    for (const listener of childListeners) listener((message as { process: ChildProcess }).process);
  };
  subscribe('child_process', announceChild);

  return {
    intercept(peer, interceptor) {
      interceptors[peer].add(interceptor);
      return () => void interceptors[peer].delete(interceptor);
    },
    follow: (request, stream) => ({
      [Symbol.asyncIterator]() {
        const iterator = stream[Symbol.asyncIterator]();
        return { next: () => serving.run(request, () => iterator.next()), return: iterator.return?.bind(iterator) };
      },
    }),
    onChild: (listener) => void childListeners.add(listener),
    close() {
      unsubscribe('child_process', announceChild);
      interceptors.model.clear();
      interceptors.mcp.clear();
      // If another plugin has wrapped `fetch` since, it still calls our wrapper, which now only passes calls on.
      if (globalThis.fetch === wrapper) globalThis.fetch = wrapped;
    },
  };
}
