/** What every feature builds on. */

import type { Agent } from '../host/types.ts';
import type { Wire } from '../host/wire.ts';
import type { Catalog } from './catalog.ts';
import type { Effects } from './effects.ts';
import type { StepOf } from './steps.ts';

/** Counts that status shows for one agent. */
export type Tally = Record<'recoveredCalls' | 'resendRequests' | 'retries' | 'interrupts' | 'guesses' | 'hits', number>;

export interface Shared {
  catalog: Catalog;
  effects: Effects;
  stepOf: StepOf;
  wire: Wire;
  tally(agent: Agent): Tally;
}

export function createTallies(): Shared['tally'] {
  const tallies = new WeakMap<Agent, Tally>();
  const zero = { recoveredCalls: 0, resendRequests: 0, retries: 0, interrupts: 0, guesses: 0, hits: 0 };
  return (agent) => {
    const tally = tallies.get(agent) ?? { ...zero };
    tallies.set(agent, tally);
    return tally;
  };
}
