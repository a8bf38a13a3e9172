/** Gathers what status says. It asks dsh for nothing tool by tool, which would block it for seconds with many tools. */
import { setImmediate as letOthersRun } from 'node:timers/promises';
import { matchTools } from '../../../mod.ts';
import type { ServerLimit } from '../../state/server-limits.ts';
import type { Config } from '../config.ts';
import type { Gate } from '../features/gate/types.ts';
import type { AgentTotals } from '../features/metrics/index.ts';
import type { Prefetch } from '../features/prefetch/index.ts';
import type { Agent, Context } from '../host/types.ts';
import type { Features } from '../runtime/feature.ts';
import { type OtherPolicy, otherPolicy } from '../runtime/other-policy.ts';
import type { Shared } from '../runtime/shared.ts';
import type { ServerStanding, ToolStanding } from '../runtime/standing.ts';
import type { Tally } from '../runtime/tally.ts';
import type { Trust } from '../runtime/trust.ts';
import { idleSettings } from './checkup.ts';

export interface Parts {
  config: Config;
  features: Features;
  trust: Trust;
  gate?: Gate;
  prefetch?: Prefetch;
  /** Lines for status. */
  connection?: { report(): string[] };
  totalsOf?: (agent: Agent) => AgentTotals;
}

/** How a tool runs in this chat. `excluded` is by a `!` pattern in the config, which no command overrules. */
export type Treatment = 'trusted' | 'declared' | 'alone' | 'excluded';

export interface Status {
  /** Each feature, with the reason if it is off. */
  features: ReadonlyMap<string, string | undefined>;
  totals?: AgentTotals;
  tally: Tally;
  gate?: ReturnType<Gate['status']>;
  policy?: OtherPolicy;
  servers: ServerStanding[];
  treatmentOf(tool: ToolStanding): Treatment;
  /** Whether trusted tools overlap, and whether they start early, given the config and other policy. */
  trustGives: { overlap: boolean; earlyStart: boolean };
  limits: ServerLimit[];
  idleSettings: string[];
  prefetch: string[];
  connection: string[];
}

export async function gatherStatus(ctx: Context, agent: Agent, parts: Parts, shared: Shared): Promise<Status> {
  const { config, features, trust } = parts;
  const { catalog, effects, say } = shared;
  const isOn = (feature: string) => !features.states.get(feature);
  const prefetch = (isOn('prefetch') && (await parts.prefetch?.report())) || [];
  // In a new chat with thousands of tools, each of these three takes a while the first time.
  const tools = catalog.tools(agent);
  await letOthersRun();
  const gate = isOn('gate') ? parts.gate?.status(agent) : undefined;
  await letOthersRun();
  trust.refresh();
  const servers = trust.survey(tools);
  const policy = otherPolicy(ctx, agent);
  const isAllowed = matchTools(['*', ...config.readOnly.filter((pattern) => pattern.startsWith('!'))]);
  const treatments = new Map<ToolStanding, Treatment>();
  for (const tool of servers.flatMap((server) => server.tools)) {
    const overlaps = isOn('overlap') && !policy?.listedOnly && effects.isDeclared(agent, tool.name);
    if (effects.isListed(agent, tool.name)) treatments.set(tool, 'trusted');
    else if (overlaps) treatments.set(tool, 'declared');
    else if (!isAllowed(tool.name)) treatments.set(tool, 'excluded');
  }
  return {
    features: features.states,
    totals: parts.totalsOf?.(agent),
    tally: shared.tallies.of(agent),
    gate,
    policy,
    servers,
    treatmentOf: (tool) => treatments.get(tool) ?? 'alone',
    trustGives: {
      overlap: isOn('overlap'),
      earlyStart: isOn('run-ahead') && !!config.loop?.enableStreamingTools && policy?.allowsEarlyStarts !== false,
    },
    limits: shared.serverLimits.all(),
    idleSettings: idleSettings(config, tools, say),
    prefetch,
    connection: (isOn('connection') && parts.connection?.report()) || [],
  };
}
