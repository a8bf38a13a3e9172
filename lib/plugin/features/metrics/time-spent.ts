/** Says where a step's time went, in all and by tool, and what trusting a tool would have saved. */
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
    tools: [...tools, ...trustGains(agent, reading, runs, effects)],
  };
}

/** Trusted, each lookup at the start of the response would have started as soon as the model had written it. */
function trustGains(agent: Agent, reading: Reading, runs: readonly UsedRun[], effects: Effects): Named<ToolCount> {
  const { attempt, firstCallAt = reading.start } = reading;
  const isTrustable = ({ name }: UsedRun) => !effects.mayRunAhead(agent, name) && effects.isDeclared(agent, name);
  if (!runs.some(isTrustable)) return [];
  const runOf = new Map(runs.map((run) => [run.callId, run]));
  const leading: (UsedRun & { writtenAt: number })[] = [];
  for (const { id = '', writtenAt } of attempt?.calls ?? []) {
    const run = runOf.get(id);
    if (!run || !(isTrustable(run) || effects.mayRunAhead(agent, run.name))) break;
    leading.push({ ...run, writtenAt });
  }
  // Calls that were let overlap and still ran one at a time have a server that takes no more.
  const workMs = sum(leading.map(({ aloneMs }) => aloneMs));
  const waitedMs = covered(leading, firstCallAt);
  const isOneAtATime = leading.every(({ callId }) => reading.step.widened.has(callId)) && waitedMs > 0.9 * workMs;
  const endIfTrusted = leading.reduce(
    (end, { writtenAt, aloneMs }) =>
      isOneAtATime ? Math.max(end, writtenAt) + aloneMs : Math.max(end, writtenAt + aloneMs),
    0,
  );
  const gainMs = waitedMs - Math.max(0, endIfTrusted - firstCallAt);
  const trustable = gainMs > 0 ? leading.filter(isTrustable) : [];
  return trustable.map(({ name }) => [name, { trustGainMs: gainMs / trustable.length }]);
}
