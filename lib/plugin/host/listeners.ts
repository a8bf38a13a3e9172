/**
 * Gives dsh one listener for each event, shared by our features. dsh filters and binds every listener on every event,
 * each streamed chunk included, so a listener for each feature would add half or more to our cost per step.
 */
import type { Agent, Context, Notifications } from './types.ts';
import { listenersOf } from './versions.ts';

/** `inner` wrappers stay where they were registered. `outer` ones are kept in front of other plugins'. */
export type Position = 'inner' | 'outer';

type Listener = (...args: never[]) => unknown;
type Callable = (...args: unknown[]) => unknown;

export interface Listeners {
  observe(event: string, listener: Listener): void;
  observeSession(type: string, listener: (agent: Agent, data: unknown) => void): void;
  /** The wrapper added first is the outermost. */
  wrap(event: string, position: Position, wrapper: Listener): void;
  stayOutermost(): void;
}

export function createListeners(ctx: Context): Listeners {
  const { agents, fiber } = ctx;
  const groups = new Map<string, Callable[]>();
  const outer: { event: string; listener: Callable; dispose(): unknown }[] = [];

  /** Adds to a group, and calls `register` if the group is new. */
  const join = (key: string, listener: Listener, register?: (group: Callable[]) => unknown) => {
    const group = groups.get(key) ?? [];
    groups.set(key, group);
    if (group.push(listener as Callable) === 1) register?.(group);
  };

  const observe: Listeners['observe'] = (event, listener) =>
    join(event, listener, (group) =>
      ctx.on(event, (...args: unknown[]) => {
        for (const member of group) member(...args);
      }),
    );

  const dispatchSessionEvent = (...[session, { type, data }]: Notifications['session/event']) => {
    const group = groups.get(`session ${type}`);
    const agent = group && agents.get(session.id);
    if (agent) for (const member of group) member(agent, data);
  };

  return {
    observe,
    observeSession(type, listener) {
      if (!groups.has('session/event')) observe('session/event', dispatchSessionEvent);
      join(`session ${type}`, listener);
    },
    wrap: (event, position, wrapper) =>
      join(`${position} ${event}`, wrapper, (group) => {
        const listener: Callable = (...args) => {
          const next = args.pop() as () => unknown;
          const enter = (depth: number): unknown => {
            const member = group[depth];
            return member ? member(...args, () => enter(depth + 1)) : next();
          };
          return enter(0);
        };
        const dispose = ctx.on(event, listener, { prepend: position === 'outer' });
        if (position === 'outer') outer.push({ event, listener, dispose });
      }),
    stayOutermost() {
      for (const entry of outer) {
        if (listenersOf(ctx, entry.event)?.[0] === fiber) continue;
        entry.dispose();
        entry.dispose = ctx.on(entry.event, entry.listener, { prepend: true });
      }
    },
  };
}
