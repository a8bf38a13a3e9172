/** Connects features to dsh so that they fail open: one that throws steps aside, cleans up and says so once. */
import { messageOf } from '../../rules/values.ts';
import { createListeners, type Listeners, type Position } from '../host/listeners.ts';
import { PACKAGE_NAME } from '../host/messages.ts';
import type { Agent, Chunk, Context, ModelRequest, Notifications, Waterfalls } from '../host/types.ts';
import { missingApi } from '../host/versions.ts';

export const SWITCHED_OFF = 'switched off in the config';

type Answer<Event extends keyof Waterfalls> = ReturnType<Waterfalls[Event]>;
type Wrapper<Event extends keyof Waterfalls> = (
  ...args: [...Parameters<Waterfalls[Event]>, next: () => Promise<Answer<Event>>]
) => Answer<Event> | Promise<Answer<Event>>;

type Stream = AsyncIterable<Chunk>;

/** Sees one response of an agent's loop. */
export interface ResponseWatcher {
  /** May return chunks to pass on in place of this one, or a promise that this one waits for. */
  chunk?(chunk: Chunk): Chunk[] | Promise<void> | undefined;
  /** The stream is over, however it ended. */
  close?(): void;
}

export interface Feature {
  ctx: Context;
  /** False after a fault, and once the plugin is unloaded. */
  isActive(): boolean;
  /** The same function, but it gives undefined instead of throwing or running while the feature is off. */
  guard<Args extends unknown[], Value>(run: (...args: Args) => Value): (...args: Args) => Value | undefined;
  on<Event extends keyof Notifications>(event: Event, listener: (...args: Notifications[Event]) => void): void;
  around<Event extends keyof Waterfalls>(event: Event, position: Position, wrapper: Wrapper<Event>): void;
  /** Calls `listener` on the named session events of live agents. */
  onSession(types: readonly string[], listener: (agent: Agent, data: unknown) => void): void;
  watchResponses(position: Position, watch: (agent: Agent, request: ModelRequest) => ResponseWatcher | undefined): void;
  /** Like `watchResponses`, but for every model request and with the stream itself. The wrapper must not throw. */
  wrapStreams(position: Position, wrap: (request: ModelRequest, next: () => Stream) => Stream): void;
  /** Moves our `outer` listeners back in front of any that were prepended since. */
  stayOutermost(): void;
  /** Runs once, after a fault or when the plugin is unloaded. */
  onStop(cleanUp: () => unknown): void;
}

export interface Features {
  /** Installs a feature, unless it has no `settings` or dsh lacks something in `needs`. */
  add<Settings, Api, Parts extends unknown[]>(
    name: string,
    settings: Settings | false | undefined,
    needs: readonly string[],
    install: (feature: Feature, settings: Settings, ...parts: Parts) => Api,
    ...parts: NoInfer<Parts>
  ): Api | undefined;
  /** Each feature, with the reason if it is off. */
  states: ReadonlyMap<string, string | undefined>;
}

/** Stock dsh shows its logger's lines nowhere, so they go to stderr as well. */
export function warn(ctx: Context, line: string): void {
  ctx.logger.warn('%s', `${PACKAGE_NAME}: ${line}`);
  process.stderr.write(`${PACKAGE_NAME}: ${line}\n`);
}

export function debug(line: string): void {
  if (process.env.DSH_SLIPSTREAM_DEBUG === '1') process.stderr.write(`${PACKAGE_NAME}: ${line}\n`);
}

export function createFeatures(ctx: Context): Features {
  const states = new Map<string, string | undefined>();
  const listeners = createListeners(ctx);
  return {
    states,
    add(name, settings, needs, install, ...parts) {
      const missing = missingApi(ctx, needs);
      const reason = settings ? missing && `this dsh has no ${missing}` : SWITCHED_OFF;
      states.set(name, reason);
      debug(`${name}: ${reason ?? 'starting'}`);
      if (!settings || reason) return undefined;
      const feature = createFeature(ctx, listeners, (error) => {
        states.set(name, `stopped after a fault: ${messageOf(error)}`);
        warn(ctx, `${name} ${states.get(name)}`);
      });
      return feature.guard(install)(feature, settings, ...parts);
    },
  };
}

function createFeature(ctx: Context, listeners: Listeners, report: (error: unknown) => void): Feature {
  const { agents } = ctx;
  const cleanUps: (() => unknown)[] = [];
  let active = true;

  const stop = () => {
    active = false;
    return Promise.allSettled(cleanUps.splice(0).map(async (cleanUp) => cleanUp()));
  };
  const fail = (error: unknown) => {
    if (active) report(error);
    stop();
    return undefined;
  };
  const guard: Feature['guard'] =
    (run) =>
    (...args) => {
      try {
        const value = active ? run(...args) : undefined;
        return value instanceof Promise ? (value.catch(fail) as typeof value) : value;
      } catch (error) {
        return fail(error);
      }
    };
  ctx.effect(() => stop);

  async function* relay(stream: AsyncIterable<Chunk>, watcher: ResponseWatcher) {
    const inspect = guard((chunk: Chunk) => watcher.chunk?.(chunk));
    try {
      for await (const chunk of stream) {
        const answer = inspect(chunk);
        if (Array.isArray(answer)) yield* answer;
        else {
          if (answer) await answer;
          yield chunk;
        }
      }
    } finally {
      guard(() => watcher.close?.())();
    }
  }

  const feature: Feature = {
    ctx,
    guard,
    isActive: () => active,
    stayOutermost: listeners.stayOutermost,
    onStop: (cleanUp) => cleanUps.push(cleanUp),
    on: (event, listener) => listeners.observe(event, guard(listener)),
    onSession(types, listener) {
      for (const type of types) listeners.observeSession(type, guard(listener));
    },
    around(event, position, wrapper) {
      listeners.wrap(event, position, async (...args: unknown[]) => {
        const next = args.pop() as () => unknown;
        let downstream: Promise<unknown> | undefined;
        const proceed = () => {
          downstream ??= (async () => next())();
          return downstream;
        };
        if (!active) return next();
        try {
          return await (wrapper as (...args: unknown[]) => unknown)(...args, proceed);
        } catch (error) {
          // If the error came from downstream, this rethrows it and it is no fault of ours.
          await downstream;
          fail(error);
          return proceed();
        }
      });
    },
    wrapStreams: (position, wrap) =>
      listeners.wrap('llm/stream', position, (request: ModelRequest, next: () => Stream) =>
        active ? wrap(request, next) : next(),
      ),
    watchResponses(position, watch) {
      const open = guard((request: ModelRequest) => {
        const agent = !request.purpose && request.sessionId && agents.get(request.sessionId);
        return agent ? watch(agent, request) : undefined;
      });
      feature.wrapStreams(position, (request, next) => {
        const watcher = open(request);
        return watcher ? relay(next(), watcher) : next();
      });
    },
  };
  return feature;
}
