/** The step that each agent is in: what features share for that long, and undo when it ends. */
import { createScheduler, type Effect, type Scheduler } from '../../mod.ts';
import type { Feature } from './features.ts';
import { type Agent, hostCallLimit } from './host.ts';

/** One execution of a tool's body, on the `performance.now()` clock. */
export interface Run {
  callId: string;
  name: string;
  start: number;
  end?: number;
}

export interface Step {
  turn: number;
  step: number;
  /** The most calls that we may start or widen at once. */
  limit: number;
  /** Keeps those calls within `limit`. */
  pool: Scheduler<unknown>;
  /** The ids of calls that overlap only because of us. */
  widened: Set<string>;
  runs: Run[];
  /** Runs when the step ends, or the plugin does. */
  atEnd(undo: () => void): void;
}

export type StepOf = (agent: Agent | undefined) => Step | undefined;

/** Order is settled before a call reaches the pool, so there it only counts. */
export const UNORDERED: Effect = { kind: 'read' };

export function installSteps(feature: Feature, maxCalls = Number.POSITIVE_INFINITY): StepOf {
  const open = new Map<Agent | undefined, { step: Step; undos: (() => void)[] }>();

  const end = (agent: Agent | undefined) => {
    const undos = open.get(agent)?.undos ?? [];
    open.delete(agent);
    for (const undo of undos) undo();
  };

  feature.onSession(['step/start'], (agent, data) => {
    feature.stayOutermost();
    const { turn, step } = data as Step;
    const limit = Math.min(maxCalls, hostCallLimit(feature.ctx));
    const undos: (() => void)[] = [];
    const pool = createScheduler({ limit });
    const atEnd = (undo: () => void) => void undos.push(undo);
    open.set(agent, { undos, step: { turn, step, limit, pool, widened: new Set(), runs: [], atEnd } });
  });
  feature.onSession(['step/end'], end);
  feature.onStop(() => [...open.keys()].forEach(end));

  return (agent) => open.get(agent)?.step;
}
