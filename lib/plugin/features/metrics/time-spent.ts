/** Says where a step's time went, in all and by tool. */
import { sum } from '../../../rules/numbers.ts';
import type { Figures, Named, ToolCount } from '../../../state/ledger.ts';
import type { Agent } from '../../host/types.ts';
import type { Effects } from '../../runtime/effects.ts';
import type { Reading } from './reading.ts';
import { covered, type UsedRun, usedRuns } from './savings.ts';

/** These wait for a person, or for a subagent whose own steps are counted. */
const WAITS_FOR_OTHERS = /^(ask_user_question|exit_plan_mode|subagent\w*|workflow|ralph)$/;

export function timeSpent(agent: Agent, reading: Reading, overheadMs: number, effects: Effects): Partial<Figures> {
  const { attempt, start, firstRequestAt = start, firstCallAt = start, llmDurationMs } = reading;
  const { requestedAt = start, endedAt = requestedAt, firstTokenAt = endedAt } = attempt ?? {};
  const retriesMs = requestedAt - firstRequestAt;
  const pausesBetweenAttemptsMs = retriesMs - (llmDurationMs - (endedAt - requestedAt));

  const runs = usedRuns(reading.step.runs).filter(({ name }) => !WAITS_FOR_OTHERS.test(name));
  const toolsMs = covered(runs, firstCallAt);
  const waitFor = (run: UsedRun) => covered([run], firstCallAt);
  const shareOfWait = toolsMs / (sum(runs.map(waitFor)) || 1);
  const tools: Named<ToolCount> = runs.map((run) => [
    run.name,
    {
      calls: 1,
      parkedCalls: Number(!attempt?.request.tools?.some(({ name }) => name === run.name)),
      waitedMs: waitFor(run) * shareOfWait,
      trustedCalls: Number(effects.mayRunAhead(agent, run.name)),
    },
  ]);
  return {
    totals: {
      firstTokenMs: firstTokenAt - requestedAt,
      generationMs: endedAt - firstTokenAt,
      toolsMs,
      retriesMs,
      otherMs: Math.max(0, overheadMs - pausesBetweenAttemptsMs),
    },
    tools,
  };
}
