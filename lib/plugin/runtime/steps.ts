/** The step that each agent is in: what features share for that long, and undo when it ends. */
import { createScheduler, type Effect } from '../../../mod.ts';
import { type Change, holdChange } from '../host/definitions.ts';
import type { Agent, Definition } from '../host/types.ts';
import { hostCallLimit } from '../host/versions.ts';
import type { Feature } from './feature.ts';

/** One execution of a tool's body, on the `performance.now()` clock. */
export interface Run {
  callId: string;
  name: string;
  start: number;
  end?: number;
  /** What the call would have taken alone, if it spent part of its time queued behind others or was sent twice. */
  aloneMs?: number;
  wasResent?: boolean;
}

export interface Step {
  turn: number;
  step: number;
  /** The most calls that we may start or widen at once. */
  limit: number;
  /** Runs one of those calls as soon as fewer than `limit` are in flight. */
  withinLimit<Value>(run: () => Promise<Value>): Promise<Value>;
  /** The ids of calls that overlap only because of us. */
  widened: Set<string>;
  runs: Run[];
  /** Runs when the step ends, or the plugin does. */
  atEnd(undo: () => void): void;
  /** Changes a live definition until then. Returns a function that undoes it sooner, or undefined if it cannot. */
  change<Key extends keyof Definition>(definition: Definition, change: Change<Key>): (() => void) | undefined;
}

export type StepOf = (agent: Agent | undefined) => Step | undefined;

/** Order is settled before a call reaches the pool, so there it only counts. */
const UNORDERED: Effect = { kind: 'read' };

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
    const withinLimit: Step['withinLimit'] = (run) =>
      new Promise((resolve, reject) => pool.add(() => run().then(resolve, reject), UNORDERED));
    const atEnd = (undo: () => void) => void undos.push(undo);
    const change: Step['change'] = (definition, wanted) => {
      const release = open.get(agent)?.undos === undos ? holdChange(definition, wanted) : undefined;
      if (release) atEnd(release);
      return release;
    };
    open.set(agent, { undos, step: { turn, step, limit, withinLimit, widened: new Set(), runs: [], atEnd, change } });
  });
  feature.onSession(['step/end'], end);
  feature.onStop(() => [...open.keys()].forEach(end));

  return (agent) => open.get(agent)?.step;
}
