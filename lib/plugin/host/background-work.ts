/** Whether something that an agent started earlier may still be writing. */
import type { Agent, Context } from './types.ts';

interface Jobs {
  list(agent: Agent): readonly { status: string }[];
}

/** True while a background job or a subagent of this agent runs, at any depth. */
export function hasBackgroundWork(ctx: Context, agent: Agent): boolean {
  const jobs = (agent.ctx.get('jobs') ?? ctx.get('jobs')) as Jobs | undefined;
  if (jobs?.list(agent).some(({ status }) => status === 'running' || status === 'stopping')) return true;
  return ctx.agents
    .list()
    .filter(({ session }) => session.header.origin === 'subagent' && session.header.parentSession === agent.id)
    .some((child) => child.status === 'running' || hasBackgroundWork(ctx, child));
}
