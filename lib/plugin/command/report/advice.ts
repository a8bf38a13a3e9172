/** Picks the one action that would have gained most in the period, leaving out what the user has done since. */
import type { Grant } from '../../../rules/grants.ts';
import { sum } from '../../../rules/numbers.ts';
import type { Counts, Figures, ToolCount } from '../../../state/ledger.ts';

/** `gainMs` is an estimate for `trust` and `mount`, and an upper bound for `guess`. */
export type Advice =
  { action: ServerAction; server: string; gainMs: number } | { action: 'stop-guessing'; tool: string; wasted: number };

type ServerAction = 'trust' | 'mount' | 'guess';

const WORTH_MS = 1000;
/** Guesses send calls that stock would not, so they are only worth suggesting after this much waiting. */
const WORTH_GUESSING_MS = 30_000;
const MANY_WASTED = 20;
const WASTED_PER_HIT = 10;
/** The name goes into a command for the user to copy, so it must be a plain word. */
const SERVER = /^mcp__(\w[\w-]*?)__/;

export function adviceFor({ totals, tools }: Figures, grants: readonly Grant[]): Advice | undefined {
  const grantOf = new Map(grants.map((grant) => [grant.tool, grant]));
  const byServer = (action: ServerAction, gainOf: (counts: Counts<ToolCount>, grant?: Grant) => number) => {
    const gains = new Map<string, number>();
    for (const [name, counts] of tools) {
      const server = SERVER.exec(name)?.[1];
      if (server) gains.set(server, (gains.get(server) ?? 0) + gainOf(counts, grantOf.get(name)));
    }
    return [...gains].map(([server, gainMs]) => ({ action, server, gainMs }));
  };
  const best = (choices: (Advice & { gainMs: number })[], leastMs: number) =>
    choices.filter(({ gainMs }) => gainMs >= leastMs).sort((a, b) => b.gainMs - a.gainMs)[0];

  const trust = byServer('trust', ({ trustedCalls, trustGainMs = 0 }, grant) =>
    grant || trustedCalls ? 0 : trustGainMs,
  );
  const gateMs = (totals.findMs ?? 0) + (totals.longerCallsMs ?? 0);
  const allParkedCalls = sum(tools.map(([, { parkedCalls = 0 }]) => parkedCalls));
  const mount = byServer(
    'mount',
    ({ parkedCalls = 0 }) => parkedCalls && Math.round((gateMs * parkedCalls) / allParkedCalls),
  );
  const guess = byServer('guess', ({ trustedCalls, hits, wasted, waitedMs = 0 }, grant) =>
    !trustedCalls || hits || wasted || grant?.guess ? 0 : waitedMs,
  );
  const [wasteful] = tools
    .flatMap(([tool, { hits = 0, wasted = 0 }]) =>
      wasted >= MANY_WASTED && wasted > WASTED_PER_HIT * hits ? { action: 'stop-guessing' as const, tool, wasted } : [],
    )
    .sort((a, b) => b.wasted - a.wasted);
  return best([...trust, ...mount], WORTH_MS) ?? wasteful ?? best(guess, WORTH_GUESSING_MS);
}
