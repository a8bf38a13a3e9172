/** Measures each step, publishes it as `agent/step-metrics`, adds it to the ledger, and keeps the totals for status. */
import type { StepMetrics } from '../../../../mod.ts';
import { type Counts, netSavedMs, type Total } from '../../../state/ledger.ts';
import type { Agent } from '../../host/types.ts';
import type { Feature } from '../../runtime/feature.ts';
import type { Shared } from '../../runtime/shared.ts';
import type { Trust } from '../../runtime/trust.ts';
import { recordDeeds } from './deeds.ts';
import { installGateBalance, promptTokensOf } from './gate-balance.ts';
import { durationsOf, type Reading, watchSteps } from './reading.ts';
import { installRecorder } from './recorder.ts';
import { NO_SAVINGS, savingsOf } from './savings.ts';
import { timeSpent } from './time-spent.ts';
import { trustGains } from './trust-gains.ts';

const STEPS_KEPT = 200;

export interface AgentTotals {
  /** Against stock dsh and after our own costs, so it can be negative. It includes the agent's subagents. */
  savedMs: number;
  /** The newest steps of the last turn. */
  lastTurn: (StepMetrics & { lostPrefix: boolean })[];
  /** The tokens of the last request, which the next should find in the cache. */
  promptTokens: number;
}

type Measured = Agent & { lastStepMetrics?: StepMetrics };

/** `trust` is for advice, and knows no tools where trusting one would not start it early. */
export function installMetrics(feature: Feature, shared: Shared, trust: Trust): (agent: Agent) => AgentTotals {
  const { ctx } = feature;
  const { effects } = shared;
  const totals = new Map<Measured, AgentTotals>();
  const totalsOf = (agent: Agent): AgentTotals => totals.get(agent) ?? { savedMs: 0, lastTurn: [], promptTokens: 0 };
  const record = installRecorder(feature);
  const gateBalanceOf = installGateBalance(feature, shared);
  const readings = watchSteps(feature, shared, closeStep);
  recordDeeds(feature, shared.tallies, readings, record);

  function closeStep(agent: Agent, reading: Reading) {
    const { step, attempt, firstCallAt, guessed } = reading;
    const durations = durationsOf(reading);
    // The user would have stopped stock dsh at the same moment.
    const isStopped = attempt?.request.signal?.aborted;
    const savings = isStopped || firstCallAt === undefined ? NO_SAVINGS : savingsOf(step, firstCallAt, guessed);
    const gate = isStopped ? {} : gateBalanceOf(agent, reading, durations.llmDurationMs + durations.overheadMs);
    const connectionMs = isStopped || gate.findSteps ? 0 : reading.connectionSavedMs;
    const spent = timeSpent(agent, reading, durations.overheadMs, effects);
    const counts = perSibling(agent, { ...spent.totals, ...savings, ...gate, connectionMs });
    record({ ...spent, totals: { ...counts, steps: 1, promptTokens: attempt ? promptTokensOf(attempt) : 0 } });
    if (!isStopped) record({ tools: trustGains(ctx, shared, trust, agent, reading) });

    const hiddenByRunAheadMs = savings.earlyStartMs + savings.guessMs;
    const metrics = { ...durations, hiddenByOverlapMs: savings.overlapMs, hiddenByRunAheadMs };
    addToTotals(agent, reading, metrics);
    for (let owner: Agent | undefined = agent; owner; owner = parentOf(owner)) {
      const total = totals.get(owner) ?? totalsOf(owner);
      total.savedMs += netSavedMs(counts);
      totals.set(owner, total);
    }
    publish(agent, metrics);
  }

  function parentOf({ session: { header } }: Agent): Agent | undefined {
    return header.origin === 'subagent' ? ctx.agents.get(header.parentSession ?? '') : undefined;
  }

  /** Subagents that run side by side share one stretch of their parent's time. */
  function perSibling(agent: Agent, counts: Counts<Total>): Counts<Total> {
    const parent = parentOf(agent);
    if (!parent) return counts;
    const running = 1 + [...readings.keys()].filter((other) => parentOf(other) === parent).length;
    return Object.fromEntries(
      Object.entries(counts).map(([key, amount]) => [key, key.endsWith('Ms') ? amount / running : amount]),
    );
  }

  function addToTotals(agent: Agent, { attempt }: Reading, metrics: StepMetrics) {
    const total = totalsOf(agent);
    totals.set(agent, total);
    const lostPrefix = (metrics.usage?.cacheReadTokens ?? total.promptTokens) < total.promptTokens / 2;
    if (attempt?.usage) total.promptTokens = promptTokensOf(attempt);
    if (total.lastTurn[0]?.turn !== metrics.turn) total.lastTurn = [];
    if (total.lastTurn.push({ ...metrics, lostPrefix }) > STEPS_KEPT) total.lastTurn.shift();
  }

  function publish(agent: Measured, metrics: StepMetrics) {
    agent.lastStepMetrics = metrics;
    try {
      ctx.emit('agent/step-metrics', { ...metrics, agent, metrics });
    } catch {
      // Someone else's listener is no fault of ours.
    }
  }

  feature.on('agent/disposed', ({ agent }) => void totals.delete(agent));
  feature.onStop(() => {
    for (const agent of totals.keys()) delete agent.lastStepMetrics;
  });

  return totalsOf;
}
