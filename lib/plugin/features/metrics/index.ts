/** Measures each step, publishes it as `agent/step-metrics`, and keeps the totals that status shows. */
import type { StepMetrics } from '../../../../mod.ts';
import { CODE_TOOL, GATE_TOOL } from '../../../rules/calls.ts';
import type { Agent } from '../../host/types.ts';
import { isEarlyCall } from '../../runtime/early-calls.ts';
import type { Feature } from '../../runtime/feature.ts';
import type { Shared } from '../../runtime/shared.ts';
import type { Run, Step } from '../../runtime/steps.ts';

const STEPS_KEPT = 200;

export interface AgentTotals {
  hiddenMs: number;
  /** The newest steps of the last turn. */
  lastTurn: (StepMetrics & { lostPrefix: boolean })[];
  /** By tool, the time that unlisted MCP tools spent running one after another. */
  serialMs: Map<string, number>;
  /** The tokens of the last request, which the next should find in the cache. */
  promptTokens: number;
}

type Measured = Agent & { lastStepMetrics?: StepMetrics };
type Reading = Pick<StepMetrics, 'llmDurationMs' | 'ttftMs' | 'attempts' | 'toolCallCount' | 'usage'> & {
  start: number;
  firstCallAt?: number;
  lastResultAt?: number;
};

export function installMetrics(feature: Feature, { effects, stepOf }: Shared): (agent: Agent) => AgentTotals {
  const readings = new WeakMap<Agent, Reading>();
  const totals = new Map<Measured, AgentTotals>();
  const totalsOf = (agent: Agent): AgentTotals =>
    totals.get(agent) ?? { hiddenMs: 0, lastTurn: [], serialMs: new Map(), promptTokens: 0 };

  const publish = (agent: Measured, step: Step, reading: Reading) => {
    const metrics = summarize(step, reading);
    const total = totalsOf(agent);
    totals.set(agent, total);
    const { inputTokens = 0, cacheReadTokens } = metrics.usage ?? {};
    const lostPrefix = cacheReadTokens !== undefined && cacheReadTokens < total.promptTokens / 2;
    if (metrics.usage) total.promptTokens = inputTokens + (cacheReadTokens ?? 0);
    if (total.lastTurn[0]?.turn !== metrics.turn) total.lastTurn = [];
    if (total.lastTurn.push({ ...metrics, lostPrefix }) > STEPS_KEPT) total.lastTurn.shift();
    total.hiddenMs += metrics.hiddenByOverlapMs + metrics.hiddenByRunAheadMs;
    const unlisted = step.runs.filter(({ name }) => name.startsWith('mcp__') && !effects.isListed(agent, name));
    for (const { name, start, end = start } of unlisted.length > 1 ? unlisted : []) {
      total.serialMs.set(name, (total.serialMs.get(name) ?? 0) + end - start);
    }
    agent.lastStepMetrics = metrics;
    try {
      feature.ctx.emit('agent/step-metrics', { ...metrics, agent, metrics });
    } catch {
      // Someone else's listener is no fault of ours.
    }
  };

  feature.onSession(['step/start'], (agent) => {
    const step = stepOf(agent);
    const zero = { llmDurationMs: 0, attempts: 0, toolCallCount: 0, ttftMs: undefined, usage: undefined };
    const reading = { ...zero, start: performance.now() };
    readings.set(agent, reading);
    step?.atEnd(feature.guard(() => publish(agent, step, reading)));
  });

  feature.watchResponses('outer', (agent) => {
    const reading = stepOf(agent) && readings.get(agent);
    if (!reading) return undefined;
    const requestedAt = performance.now();
    reading.attempts++;
    reading.ttftMs = undefined;
    return {
      chunk(chunk) {
        if (chunk.type === 'usage') reading.usage = chunk.usage;
        else if (chunk.type !== 'finish') reading.ttftMs ??= performance.now() - requestedAt;
        return undefined;
      },
      close() {
        reading.llmDurationMs += performance.now() - requestedAt;
      },
    };
  });

  feature.onSession(['tool/call'], (agent) => {
    const reading = readings.get(agent);
    if (!reading) return;
    reading.toolCallCount++;
    reading.firstCallAt ??= performance.now();
  });

  feature.onSession(['tool/result'], (agent) => {
    const reading = readings.get(agent);
    if (reading) reading.lastResultAt = performance.now();
  });

  // Inside run-ahead and the pool, so it sees only bodies that the loop really waits for.
  feature.around('tools/execute', 'outer', (exec, next) => {
    const step = stepOf(exec.agent);
    if (!step || isEarlyCall(exec) || exec.name === GATE_TOOL || exec.name === CODE_TOOL) return next();
    const run: Run = { callId: exec.callId, name: exec.name, start: performance.now() };
    step.runs.push(run);
    return next().finally(() => {
      run.end = performance.now();
    });
  });

  feature.on('agent/disposed', ({ agent }) => void totals.delete(agent));
  feature.onStop(() => {
    for (const agent of totals.keys()) delete agent.lastStepMetrics;
  });

  return totalsOf;
}

function summarize({ turn, step, runs, widened }: Step, reading: Reading): StepMetrics {
  const { start, firstCallAt = 0, lastResultAt = firstCallAt, ...counts } = reading;
  const totalDurationMs = performance.now() - start;
  const toolsDurationMs = lastResultAt - firstCallAt;
  const overheadMs = Math.max(0, totalDurationMs - counts.llmDurationMs - toolsDurationMs);
  return {
    turn,
    step,
    totalDurationMs,
    toolsDurationMs,
    overheadMs,
    ...counts,
    ...hiddenTime(runs, widened, firstCallAt),
  };
}

/** Stock would have run each widened call alone, and the others as they ran here. */
export function hiddenTime(runs: readonly Run[], widened: ReadonlySet<string>, batchStart: number) {
  const spans = runs.map(({ callId, start, end = start }) => {
    const from = Math.max(start, batchStart);
    return { from, waited: Math.max(0, end - from), took: end - start, isWidened: widened.has(callId) };
  });
  const serial = spans.filter((span) => span.isWidened);
  const others = spans.filter((span) => !span.isWidened);
  const othersAhead = others.filter((span) => span.took > span.waited);
  const longest = (times: number[]) => times.reduce((most, time) => Math.max(most, time), 0);
  return {
    hiddenByOverlapMs: Math.max(0, sum(serial.map((span) => span.waited)) + covered(others) - covered(spans)),
    hiddenByRunAheadMs:
      sum(serial.map((span) => span.took - span.waited)) +
      longest(othersAhead.map((span) => span.took)) -
      longest(othersAhead.map((span) => span.waited)),
  };
}

/** The time during which at least one of the spans was being waited for. */
function covered(spans: readonly { from: number; waited: number }[]): number {
  let total = 0;
  let reached = 0;
  for (const { from, waited } of spans.toSorted((a, b) => a.from - b.from)) {
    total += Math.max(0, from + waited - Math.max(from, reached));
    reached = Math.max(reached, from + waited);
  }
  return total;
}

function sum(times: readonly number[]): number {
  return times.reduce((total, time) => total + time, 0);
}
