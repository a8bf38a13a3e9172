/** Estimates what a step would have saved if the user had trusted its MCP tools, for the report's advice. */
import { sum } from '../../../rules/numbers.ts';
import { isProposed } from '../../../rules/proposal.ts';
import type { Named, ToolCount } from '../../../state/ledger.ts';
import type { Agent, Context } from '../../host/types.ts';
import { otherPolicy } from '../../runtime/other-policy.ts';
import type { Shared } from '../../runtime/shared.ts';
import type { Trust } from '../../runtime/trust.ts';
import type { Reading } from './reading.ts';
import { covered, type UsedRun, usedRuns } from './savings.ts';

/** Below this wait there is too little to gain to be worth looking through the servers' tools. */
const LEAST_WAIT_MS = 50;

/** Trusted, each lookup at the start of the response would have started as soon as the model had written it. */
export function trustGains(
  ctx: Context,
  { catalog, effects }: Shared,
  trust: Trust,
  agent: Agent,
  reading: Reading,
): Named<ToolCount> {
  const { step, attempt, firstCallAt = 0, lastResultAt = firstCallAt } = reading;
  const untrusted = ({ name }: { name: string }) => name.startsWith('mcp__') && !effects.mayRunAhead(agent, name);
  if (lastResultAt - firstCallAt < LEAST_WAIT_MS || !step.runs.some(untrusted)) return [];
  if (otherPolicy(ctx, agent)?.allowsEarlyStarts === false) return [];

  const gainKinds = new Map<string, 'trustGainMs' | 'likelyGainMs'>();
  for (const tool of trust.survey(catalog.tools(agent)).flatMap(({ tools }) => tools)) {
    if (tool.untrusted || tool.grant) continue;
    if (isProposed(tool.verdict)) gainKinds.set(tool.name, 'trustGainMs');
    else if (tool.verdict === 'likely') gainKinds.set(tool.name, 'likelyGainMs');
  }
  const runOf = new Map(usedRuns(step.runs).map((run) => [run.callId, run]));
  const leading: (UsedRun & { writtenAt: number })[] = [];
  for (const { id = '', writtenAt } of attempt?.calls ?? []) {
    const run = runOf.get(id);
    if (!run || !(gainKinds.has(run.name) || effects.mayRunAhead(agent, run.name))) break;
    leading.push({ ...run, writtenAt });
  }

  const waitedMs = covered(leading, firstCallAt);
  // Calls that were let overlap and still ran one at a time have a server that takes no more.
  const isOneAtATime =
    leading.every(({ callId }) => step.widened.has(callId)) &&
    waitedMs > 0.9 * sum(leading.map(({ aloneMs }) => aloneMs));
  const endIfTrusted = leading.reduce(
    (end, { writtenAt, aloneMs }) =>
      isOneAtATime ? Math.max(end, writtenAt) + aloneMs : Math.max(end, writtenAt + aloneMs),
    firstCallAt,
  );
  const gainMs = Math.max(0, waitedMs - (endIfTrusted - firstCallAt));
  const gainers = leading.filter(untrusted);
  return gainers.map(({ name }) => [name, { [gainKinds.get(name) ?? 'trustGainMs']: gainMs / gainers.length }]);
}
