/** The text of `/slipstream`, for a monospace box 98 wide whose first 95 characters show when it is closed. */
import { groupTools } from '../../../mod.ts';
import type { Gate } from '../features/gate/types.ts';
import type { AgentTotals } from '../features/metrics/index.ts';
import { SWITCHED_OFF } from '../runtime/feature.ts';
import type { OtherPolicy } from '../runtime/other-policy.ts';
import type { Tally } from '../runtime/tally.ts';

const BAR_WIDTH = 40;
const STEPS_SHOWN = 6;

export interface Status {
  /** Each feature, with the reason if it is off. */
  features: ReadonlyMap<string, string | undefined>;
  totals?: AgentTotals;
  tally: Tally;
  gate?: ReturnType<Gate['status']>;
  policy?: OtherPolicy;
  mcpTools: { name: string; isListed: boolean }[];
  prefetch: string[];
  idleSettings: string[];
}

const seconds = (ms: number) => `${(ms / 1000).toFixed(1)} s`;
const isListed = (tool: Status['mcpTools'][number]) => tool.isListed;
const count = (amount: number) => amount.toLocaleString('en-US');

export function formatStatus(status: Status): string {
  const { totals, tally, gate, mcpTools } = status;
  const serialMs = mcpTools.reduce((ms, tool) => ms + (isListed(tool) ? 0 : (totals?.serialMs.get(tool.name) ?? 0)), 0);
  const parked = gate?.groups.filter(({ state }) => state === 'parked').map(({ group }) => group) ?? [];
  return [
    headline(status),
    ...featureLines(status),
    ...status.idleSettings.map((line) => `No effect, ${line}`),
    ...stepLines(totals?.lastTurn ?? []),
    ...(serialMs
      ? [
          `Unlisted MCP tools ran one after another for ${seconds(serialMs)}. Run /slipstream scan to overlap the reads.`,
        ]
      : []),
    `MCP tools: ${mcpTools.filter(isListed).length} of ${mcpTools.length} read-only. Parked groups: ${parked.join(', ') || 'none'}.`,
    `Guesses: ${tally.guesses}, hits ${tally.hits}, wasted ${tally.guesses - tally.hits}.`,
    ...status.prefetch.map((line) => `  ${line}`),
    `Repairs: ${[...tally.repairs].map(([rule, times]) => `${rule} ${times}`).join(', ') || 'none'}.`,
  ].join('\n');
}

function headline({ totals, gate, mcpTools, features, idleSettings }: Status): string {
  const hasFault = [...features.values()].some((reason) => reason && reason !== SWITCHED_OFF);
  // A server with some listed tools has been looked at, and its other tools may well write.
  const unscanned = [...groupTools(mcpTools).values()].filter((tools) => !tools.some(isListed)).flat();
  const needsScan = unscanned.some(({ name }) => unscanned.length === mcpTools.length || totals?.serialMs.has(name));
  const next =
    (hasFault && 'a feature is off, see below') ||
    (needsScan && 'next: /slipstream scan') ||
    (idleSettings.length ? 'a setting has no effect, see below' : 'nothing to do');
  const parked = count(Math.max(0, gate?.charactersSaved ?? 0));
  return `Saved ${seconds(totals?.hiddenMs ?? 0)} of tool waiting · ${parked} characters parked · ${next}.`;
}

function featureLines({ features, policy }: Status): string[] {
  const entries = [...features];
  const lines = [
    `On: ${entries.flatMap(([name, reason]) => (reason ? [] : name)).join(', ')}`,
    ...entries.flatMap(([name, reason]) => (reason ? `Off: ${name}, ${reason}` : [])),
  ];
  if (!policy) return lines;
  const early = policy.allowsEarlyStarts
    ? 'overlap and start early. It is asked about guesses too'
    : 'overlap, and nothing starts early';
  return [...lines, `Other policy: ${policy.owners.join(', ')}.`, `  So only the tools that you listed ${early}.`];
}

function stepLines(steps: AgentTotals['lastTurn']): string[] {
  if (!steps.length) return ['No step has been measured yet.'];
  const rows = steps.slice(-STEPS_SHOWN).map((step) => ({
    ...step,
    parts: [step.llmDurationMs, step.toolsDurationMs, step.hiddenByOverlapMs + step.hiddenByRunAheadMs],
  }));
  const longest = Math.max(...rows.map(({ parts }) => parts.reduce((total, ms) => total + ms)), 1);
  return [
    `Last turn${steps.length > rows.length ? `, last ${rows.length} steps` : ''} (= model, # tools, . tool time hidden):`,
    ...rows.map(({ step, parts, lostPrefix }) => {
      const bar = parts.map((ms, part) => '=#.'.charAt(part).repeat(Math.round((ms / longest) * BAR_WIDTH))).join('');
      const times = parts.map(seconds).join(' / ');
      return `${String(step).padStart(4)} ${bar.padEnd(BAR_WIDTH + 1)} ${times}${lostPrefix ? '  cached prefix lost' : ''}`;
    }),
  ];
}
