/** What requests to the model and to MCP servers share: the routes, the choice of a connection, and the totals. */
import type { Agent } from '../../host/types.ts';
import { dispatcherMaker, type RequestWatch, watchRequests } from '../../host/undici.ts';
import type { WireCall } from '../../host/wire.ts';
import type { Feature } from '../../runtime/feature.ts';
import type { Shared } from '../../runtime/shared.ts';
import { type Connection, KEEP_MS } from './pool.ts';
import { Route } from './route.ts';

type Totals = Record<'keep-alive' | 'early-upload', number>;

export interface Transport {
  watch: RequestWatch;
  routes: ReadonlyMap<string, Route>;
  savedMs: Totals;
  routeOf(call: WireCall): Route;
  /** Makes new connections for `call`. Undefined if other code has chosen how it travels, which we must not undo. */
  connectorFor(call: WireCall): (() => Connection) | undefined;
  noteSaving(agent: Agent | undefined, how: keyof Totals, savedMs: number): void;
}

export function createTransport(feature: Feature, { wire, tallies }: Shared): Transport {
  const watch = watchRequests();
  const routes = new Map<string, Route>();
  const totals: Totals = { 'keep-alive': 0, 'early-upload': 0 };
  feature.onStop(() => {
    watch.close();
    for (const route of routes.values()) route.pool.close();
  });

  return {
    watch,
    routes,
    savedMs: totals,
    routeOf({ url, request }) {
      const { origin, host } = new URL(url);
      const key = `${request ? 'model' : 'mcp'} ${origin}`;
      const route = routes.get(key) ?? new Route(host);
      routes.set(key, route);
      return route;
    },
    connectorFor({ init }) {
      // A wrapper inside ours may add a proxy only where the request names no dispatcher.
      const makeDispatcher = !init.dispatcher && !wire.otherWrappers().inner && dispatcherMaker(KEEP_MS);
      return makeDispatcher ? () => ({ dispatcher: makeDispatcher() }) : undefined;
    },
    noteSaving(agent, how, savedMs) {
      if (Math.abs(savedMs) < 1) return;
      totals[how] += savedMs;
      if (agent) tallies.note(agent, { kind: 'connection', savedMs });
    },
  };
}
