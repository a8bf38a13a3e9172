/** Where features say what they did, for status and the ledger. It holds counts and tool names, never text. */
import type { Agent } from '../host/types.ts';

export type Deed =
  /** `rule` is a short fixed label such as `retry`. */
  | { kind: 'repair'; rule: string }
  /** The rule reached its limit, and the user got what stock would have given. */
  | { kind: 'gave-up'; rule: string }
  | { kind: 'guess'; tool: string; hit: boolean }
  | { kind: 'connection'; savedMs: number };

/** One agent's deeds since the plugin loaded. */
export interface Tally {
  repairs: Map<string, number>;
  gaveUp: number;
  guesses: number;
  hits: number;
}

export interface Tallies {
  of(agent: Agent): Tally;
  note(agent: Agent, deed: Deed): void;
  onDeed(listener: (agent: Agent, deed: Deed) => void): void;
}

export function createTallies(): Tallies {
  const tallies = new WeakMap<Agent, Tally>();
  const listeners: Parameters<Tallies['onDeed']>[0][] = [];
  const of = (agent: Agent): Tally => {
    const tally = tallies.get(agent) ?? {
      repairs: new Map(),
      gaveUp: 0,
      guesses: 0,
      hits: 0,
    };
    tallies.set(agent, tally);
    return tally;
  };
  return {
    of,
    onDeed: (listener) => void listeners.push(listener),
    note(agent, deed) {
      const tally = of(agent);
      if (deed.kind === 'repair') tally.repairs.set(deed.rule, (tally.repairs.get(deed.rule) ?? 0) + 1);
      else if (deed.kind === 'gave-up') tally.gaveUp++;
      else if (deed.kind === 'guess') {
        tally.guesses++;
        if (deed.hit) tally.hits++;
      }
      for (const listener of listeners) listener(agent, deed);
    },
  };
}
