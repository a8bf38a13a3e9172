/** The `/slipstream` command. The model never sees it. */
import { messageOf } from '../../rules/values.ts';
import type { Config } from '../config.ts';
import { groupLine } from '../features/gate/tool.ts';
import type { Gate } from '../features/gate/types.ts';
import type { AgentTotals } from '../features/metrics/index.ts';
import type { Prefetch } from '../features/prefetch/index.ts';
import type { Agent, Commands, Context } from '../host/types.ts';
import type { Features } from '../runtime/feature.ts';
import { otherPolicy } from '../runtime/other-policy.ts';
import type { Shared } from '../runtime/shared.ts';
import type { Trust } from '../runtime/trust.ts';
import { idleSettings } from './checkup.ts';
import { formatStatus } from './status.ts';
import { createTrustCommands } from './trust.ts';

const HINT =
  '[scan | trust SERVER [TOOL...] [guess] | untrust SERVER [TOOL...] | groups | park [GROUP...] | mount [GROUP...]]';

export type Handler = (agent: Agent, words: string[]) => string | Promise<string>;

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

export function registerCommand(ctx: Context, handle: Handler): void {
  ctx.inject(['commands'], (scope) => {
    (scope.get('commands') as Commands).register({
      name: 'slipstream',
      description: 'Show time saved, find read-only MCP tools, park or mount tool groups',
      input: { hint: HINT },
      async handler({ agent, rawInput }) {
        try {
          return { kind: 'success', text: await handle(agent, rawInput.split(/[\s,]+/).filter(Boolean)) };
        } catch (error) {
          return { kind: 'error', text: messageOf(error) };
        }
      },
    });
  });
}

export function createHandler(ctx: Context, parts: Parts, { catalog, effects, say, tallies }: Shared): Handler {
  const { features, trust } = parts;
  const scanning = createTrustCommands(ctx, trust, { say, prefix: '/slipstream' });
  const activeGate = () => (features.states.get('gate') ? undefined : parts.gate);
  const requireGate = () => {
    const gate = activeGate();
    if (!gate) throw new Error(`The gate is off: ${features.states.get('gate')}.`);
    return gate;
  };

  const status: Handler = async (agent) => {
    trust.refresh();
    const mcpTools = catalog.tools(agent).filter(({ name }) => name.startsWith('mcp__'));
    return formatStatus({
      features: features.states,
      totals: parts.totalsOf?.(agent),
      tally: tallies.of(agent),
      gate: activeGate()?.status(agent),
      policy: otherPolicy(ctx, agent),
      mcpTools: mcpTools.map(({ name }) => ({ name, isListed: effects.isListed(agent, name) })),
      idleSettings: idleSettings(parts.config, catalog.tools(agent), say),
      prefetch: (await parts.prefetch?.report()) ?? [],
    });
  };

  const subcommands = new Map<string, Handler>([
    ['status', status],
    ['help', () => `/slipstream ${HINT}`],
    ['groups', (agent) => requireGate().status(agent).groups.map(groupLine).join('\n') || 'There are no groups.'],
    ['park', (agent, groups) => requireGate().move(agent, 'park', groups)],
    ['mount', (agent, groups) => requireGate().move(agent, 'mount', groups)],
    ...Object.entries(scanning).map(([name, run]): [string, Handler] => [
      name,
      (agent, words) => run(words, catalog.tools(agent)),
    ]),
  ]);

  return (agent, [name = 'status', ...words]) => {
    const subcommand = subcommands.get(name);
    if (!subcommand) throw new Error(`Unknown subcommand "${name}". Usage:\n/slipstream ${HINT}`);
    return subcommand(agent, words);
  };
}
