/**
 * What we know of undici, the HTTP client behind Node's `fetch`. Node does not export it, so we reach its classes
 * through the global dispatcher and follow its requests on its diagnostics channels.
 */
import { AsyncLocalStorage } from 'node:async_hooks';
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import type { Socket } from 'node:net';
import { isDeepStrictEqual } from 'node:util';

export type Dispatcher = NonNullable<RequestInit['dispatcher']>;
type DispatcherClass = new (options?: object) => Dispatcher;

const DEFAULT_KEEP_MS = 4000;
const HINT_MARGIN_MS = 2000;

/** How long undici, left to itself, keeps a socket after this response. */
export function stockKeepMs({ headers }: Response): number {
  if (/close/i.test(headers.get('connection') ?? '')) return 0;
  const hint = /timeout=(\d+)/.exec(headers.get('keep-alive') ?? '')?.[1];
  return hint ? Number(hint) * 1000 - HINT_MARGIN_MS : DEFAULT_KEEP_MS;
}

const globalDispatcher = (version: 1 | 2): Dispatcher | undefined =>
  Reflect.get(globalThis, Symbol.for(`undici.globalDispatcher.${version}`));

function privateField(dispatcher: Dispatcher, name: string): unknown {
  const key = Object.getOwnPropertySymbols(dispatcher).find((symbol) => symbol.description === name);
  return key && Reflect.get(dispatcher, key);
}

const untouchedAgents = new WeakMap<object, Dispatcher>();

/** Newer dsh's proxy support is an `Agent` too, told apart only by its factory. */
function isUntouchedAgent(dispatcher: Dispatcher | undefined): dispatcher is Dispatcher {
  if (dispatcher?.constructor?.name !== 'Agent' || !privateField(dispatcher, 'options')) return false;
  const Agent = dispatcher.constructor as DispatcherClass;
  const untouched = untouchedAgents.get(Agent) ?? new Agent();
  untouchedAgents.set(Agent, untouched);
  const settingsOf = (agent: Dispatcher) => [
    agent.dispatch,
    privateField(agent, 'factory'),
    privateField(agent, 'options'),
  ];
  return isDeepStrictEqual(settingsOf(dispatcher), settingsOf(untouched));
}

/**
 * Gives a function that makes dispatchers of one socket each, which differ from the global one only in how long
 * they keep it. Gives undefined if anyone has set a proxy or other options, since a new dispatcher would bypass them.
 */
export function dispatcherMaker(keepMs: number): (() => Dispatcher) | undefined {
  // Node loads undici, and so sets the global dispatcher, when one of its classes is first used.
  void Response.name;
  const inUse = globalDispatcher(Number.parseInt(process.versions.undici ?? '', 10) >= 8 ? 2 : 1);
  // Importing undici 8, as newer dsh does, gives an older `fetch` its agent inside an adapter.
  const Adapter = inUse?.constructor?.name === 'Dispatcher1Wrapper' && (inUse.constructor as DispatcherClass);
  const agent = Adapter ? globalDispatcher(2) : inUse;
  if (!isUntouchedAgent(agent)) return undefined;
  return () => {
    const made = new (agent.constructor as DispatcherClass)({ connections: 1, keepAliveTimeout: keepMs });
    return Adapter ? new Adapter(made) : made;
  };
}

/** Hears of the HTTP requests of one `fetch`: one, and one more for each redirect. A throw would crash dsh. */
export interface RequestObserver {
  onCreate(): void;
  /** The request is about to be written. `connectMs` is undefined if the socket was already open. */
  onSocket(socket: Socket, connectMs: number | undefined): void;
  /** The response's last byte has arrived, the request has failed, or the watch has closed. */
  onEnd(): void;
}

export interface RequestWatch {
  observe(observer: RequestObserver, startFetch: () => Promise<Response>): Promise<Response>;
  close(): void;
}

export function watchRequests(): RequestWatch {
  const current = new AsyncLocalStorage<RequestObserver>();
  const requests = new Map<object, { observer: RequestObserver; createdAt: number; waitingSince: number }>();
  const connectedAt = new WeakMap<Socket, number>();

  type Listener = (message: { request: object; socket: Socket }) => void;
  const onEnd: Listener = ({ request }) => {
    requests.get(request)?.observer.onEnd();
    requests.delete(request);
  };
  const listeners = Object.entries<Listener>({
    'undici:request:create'({ request }) {
      const observer = current.getStore();
      if (!observer) return;
      const entry = { observer, createdAt: performance.now(), waitingSince: performance.now() };
      // The first connection of a process loads the root certificates in this turn, which later ones are spared.
      setImmediate(() => Object.assign(entry, { waitingSince: performance.now() }));
      requests.set(request, entry);
      observer.onCreate();
    },
    'undici:client:connected': ({ socket }) => void connectedAt.set(socket, performance.now()),
    'undici:client:sendHeaders'({ request, socket }) {
      const entry = requests.get(request);
      if (!entry) return;
      const openedAt = connectedAt.get(socket) ?? 0;
      const isNew = openedAt > entry.createdAt;
      entry.observer.onSocket(socket, isNew ? Math.max(0, openedAt - entry.waitingSince) : undefined);
    },
    'undici:request:trailers': onEnd,
    'undici:request:error': onEnd,
  }) as [string, (message: unknown) => void][];

  for (const [channel, listener] of listeners) subscribe(channel, listener);
  return {
    observe: (observer, startFetch) => current.run(observer, startFetch),
    close() {
      for (const [channel, listener] of listeners) unsubscribe(channel, listener);
      for (const { observer } of requests.values()) observer.onEnd();
      current.disable();
    },
  };
}
