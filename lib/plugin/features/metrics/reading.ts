/** Times each step as it runs: its requests, its response and its tools. Changes nothing that passes through. */
import type { StepMetrics } from '../../../../mod.ts';
import { CODE_TOOL, GATE_TOOL } from '../../../rules/calls.ts';
import type { Agent, BlockEnd, ModelRequest, Usage } from '../../host/types.ts';
import { isEarlyCall } from '../../runtime/early-calls.ts';
import type { Feature } from '../../runtime/feature.ts';
import type { Shared } from '../../runtime/shared.ts';
import type { Run, Step } from '../../runtime/steps.ts';

/** All times are on the `performance.now()` clock. */
export interface Reading {
  step: Step;
  start: number;
  attempts: number;
  llmDurationMs: number;
  firstRequestAt?: number;
  /** The last attempt, whose calls are the ones that run. */
  attempt?: Attempt;
  toolCallCount: number;
  firstCallAt?: number;
  lastResultAt?: number;
  /** The tool of each guess that the model went on to call. */
  guessed: string[];
  connectionSavedMs: number;
}

export interface Attempt {
  request: ModelRequest;
  requestedAt: number;
  firstTokenAt?: number;
  endedAt?: number;
  usage?: Usage;
  /** Each with the time when the model had written it. */
  calls: (BlockEnd['block'] & { writtenAt: number })[];
}

/** Returns the readings of the steps that are open. `onEnd` gets each one as its step ends. */
export function watchSteps(
  feature: Feature,
  { catalog, stepOf }: Shared,
  onEnd: (agent: Agent, reading: Reading) => void,
): ReadonlyMap<Agent, Reading> {
  const readings = new Map<Agent, Reading>();

  feature.onSession(['step/start'], (agent) => {
    const step = stepOf(agent);
    if (!step) return;
    const counts = { attempts: 0, llmDurationMs: 0, toolCallCount: 0, connectionSavedMs: 0 };
    const reading: Reading = { ...counts, step, start: performance.now(), guessed: [] };
    readings.set(agent, reading);
    step.atEnd(feature.guard(() => readings.delete(agent) && onEnd(agent, reading)));
  });

  feature.watchResponses('outer', (agent, request) => {
    const reading = readings.get(agent);
    if (!reading) return undefined;
    const attempt: Attempt = { request, requestedAt: performance.now(), calls: [] };
    // An adapter may hold every `block-end` until the response ends.
    const lastDeltaAt = new Map<number, number>();
    reading.attempts++;
    reading.attempt = attempt;
    reading.firstRequestAt ??= attempt.requestedAt;
    return {
      chunk(chunk) {
        if (chunk.type === 'usage') attempt.usage = chunk.usage;
        else if (chunk.type !== 'finish') attempt.firstTokenAt ??= performance.now();
        if (chunk.type === 'tool-call-delta') lastDeltaAt.set(chunk.index, performance.now());
        if (chunk.type === 'block-end' && chunk.block.type === 'tool-call') {
          attempt.calls.push({ ...chunk.block, writtenAt: lastDeltaAt.get(chunk.index) ?? performance.now() });
        }
        return undefined;
      },
      close() {
        attempt.endedAt = performance.now();
        reading.llmDurationMs += attempt.endedAt - attempt.requestedAt;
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

  // Run-ahead and overlap wrap this, so it times neither a result that was handed over nor a wait for a free place.
  feature.around('tools/execute', 'outer', (exec, next) => {
    const step = stepOf(exec.agent);
    if (!step || isEarlyCall(exec) || exec.name === GATE_TOOL || exec.name === CODE_TOOL) return next();
    // A name that no tool has is the model's own text, which the ledger must not store.
    if (!exec.agent || !catalog.definition(exec.agent, exec.name)) return next();
    const run: Run = { callId: exec.callId, name: exec.name, start: performance.now() };
    step.runs.push(run);
    return next().finally(() => {
      run.end = performance.now();
    });
  });

  return readings;
}

/** The durations of a step that has just ended. */
export function durationsOf(reading: Reading): Omit<StepMetrics, 'hiddenByOverlapMs' | 'hiddenByRunAheadMs'> {
  const { step, attempt, attempts, llmDurationMs, toolCallCount } = reading;
  const { firstCallAt = 0, lastResultAt = firstCallAt } = reading;
  const totalDurationMs = performance.now() - reading.start;
  const toolsDurationMs = lastResultAt - firstCallAt;
  return {
    turn: step.turn,
    step: step.step,
    totalDurationMs,
    llmDurationMs,
    ttftMs: attempt?.firstTokenAt && attempt.firstTokenAt - attempt.requestedAt,
    toolsDurationMs,
    overheadMs: Math.max(0, totalDurationMs - llmDurationMs - toolsDurationMs),
    attempts,
    toolCallCount,
    usage: attempt?.usage,
  };
}
