/** Picks the one action that would have gained most in the period, leaving out what the user has done since. */
import type { Grant } from '../../../rules/grants.ts';
import type { Say } from '../../../rules/language.ts';
import { sum } from '../../../rules/numbers.ts';
import type { Counts, Figures, ToolCount } from '../../../state/ledger.ts';

/** `gainMs` is an upper bound for `guess`, and otherwise an estimate. */
export type Advice =
  { action: ServerAction; server: string; gainMs: number } | { action: 'stop-guessing'; tool: string; wasted: number };

type ServerAction = 'trust' | 'trust-likely' | 'mount' | 'guess';

const WORTH_MS = 1000;
/** Guesses send calls that stock would not, so they are only worth suggesting after this much waiting. */
const WORTH_GUESSING_MS = 30_000;
const MANY_WASTED = 20;
const WASTED_PER_HIT = 10;
/** The name goes into a command for the user to copy, so it must be a plain word. */
const SERVER = /^mcp__(\w[\w-]*?)__/;

export function adviceFor({ totals, tools }: Figures, grants: readonly Grant[]): Advice | undefined {
  const grantOf = new Map(grants.filter(({ announced }) => !announced).map((grant) => [grant.tool, grant]));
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

  const unlessTrusted = (gain: ToolCount) => (counts: Counts<ToolCount>, grant?: Grant) =>
    grant || counts.trustedCalls ? 0 : (counts[gain] ?? 0);
  const trust = [
    ...byServer('trust', unlessTrusted('trustGainMs')),
    ...byServer('trust-likely', unlessTrusted('likelyGainMs')),
  ];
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

interface Phrasing {
  say: Say;
  /** How the reader runs our commands. */
  prefix: string;
  duration(ms: number): string;
  toolName(name: string): string;
}

/** What to type or set, and why. */
export function describeAdvice(
  advice: Advice,
  { say, prefix, duration, toolName }: Phrasing,
): { action: string; why: string } {
  if (advice.action === 'stop-guessing') {
    return {
      action: `prefetch.tools: [${JSON.stringify(`!${toolName(advice.tool)}`)}]`,
      why: say(
        `This setting would have spared its server ${advice.wasted} wasted guesses.`,
        `这项设置可让服务器少收到 ${advice.wasted} 次无用的猜测。`,
      ),
    };
  }
  const gain = duration(advice.gainMs);
  const trust = `${prefix} trust ${advice.server}`;
  return {
    trust: {
      action: trust,
      why: say(
        `Starting its lookups early would have saved about ${gain}.`,
        `在模型输出时就启动它的查询，约可再节省 ${gain}。`,
      ),
    },
    'trust-likely': {
      action: `${trust} likely`,
      why: say(
        `Check its likely reads with scan first. It would have saved about ${gain}.`,
        `请先用 scan 核对它疑似只读的工具。约可再节省 ${gain}。`,
      ),
    },
    mount: {
      action: `/slipstream mount ${advice.server}`,
      why: say(
        `Showing its tools would have saved about ${gain}, for more tokens.`,
        `在对话中直接显示它的工具约可节省 ${gain}，但会多用 token。`,
      ),
    },
    guess: {
      action: `${trust} guess`,
      why: say(
        `Guessing could have saved up to ${gain}, but sends some unused calls.`,
        `猜测最多可节省 ${gain}，但也会发出用不上的调用。`,
      ),
    },
  }[advice.action];
}
