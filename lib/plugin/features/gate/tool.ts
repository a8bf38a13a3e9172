/** The `tool_gate` tool. A forwarded call meets policy, approval and timeouts once, under its real name. */
import { gateTool } from '../../../../mod.ts';
import { type Call, GATE_TOOL, writtenTarget } from '../../../rules/calls.ts';
import { isRecord, isTextList } from '../../../rules/values.ts';
import { textBlocks, textOf } from '../../host/messages.ts';
import type { Agent, ContentBlock, Context, Definition, Exec, ToolResult } from '../../host/types.ts';
import { executeTool } from '../../host/versions.ts';
import type { Feature } from '../../runtime/feature.ts';
import type { Shared } from '../../runtime/shared.ts';
import type { AgentLayouts } from './agent-layouts.ts';
import { findTools } from './find.ts';
import type { Hiding } from './hiding.ts';
import type { GuidanceFor } from './sections.ts';
import { resolveTarget, sendSchema } from './targets.ts';
import type { Gate, Gated, GroupStatus } from './types.ts';

const OUTPUT: Definition['output'] = {
  schema: { type: 'object', properties: { content: { type: 'array', items: {} } }, required: ['content'] },
  render: (_args, value) => (value as { content: ContentBlock[] }).content,
};
const inEnglish = (english: string) => english;

interface Parts {
  gate: Gate;
  hiding: Hiding;
  layouts: AgentLayouts;
  guidanceFor: GuidanceFor;
}

/** Returns a function that makes the tool's definition. One that a step has listed outlives an unload until the step ends. */
export function installGateTool(feature: Feature, { catalog }: Shared, { gate, hiding, layouts, guidanceFor }: Parts) {
  const { gatedOf } = hiding;
  const failures = new WeakMap<Exec, ToolResult>();
  const reachedBody = new WeakSet<Exec>();

  catalog.forwardWith((agent, call) => {
    const [gated, written] = [gatedOf(agent), writtenTarget(call)];
    const target = gated && written && resolveTarget(gated, written);
    return target?.kind === 'run' ? target.call : undefined;
  });

  const forward = async (agent: Agent, gated: Gated, written: Call, exec: Exec): Promise<readonly ContentBlock[]> => {
    const target = resolveTarget(gated, written);
    if (target.kind === 'refused') {
      throw new Error(
        target.tool ? `${target.reason}\nSchema: ${sendSchema(gated.briefing, target.tool)}` : target.reason,
      );
    }
    const { callId, rootCallId, parent, signal } = exec;
    const ctx = feature.isActive() ? feature.ctx : (agent.ctx as Context);
    const result = await executeTool(ctx, { ...target.call, callId, rootCallId, parent, signal, agent });
    if (result.concludesTurn) exec.concludeTurn?.();
    if (!result.isError) for (const context of result.additionalContexts ?? []) exec.deferContext?.(context);
    else if (!feature.isActive()) throw new Error(result.error?.message ?? textOf(result.content));
    else if (runsOnlyIfListed(agent, target.call.name, result)) {
      layouts.keep(agent, target.call.name);
      throw new Error(`${target.call.name} cannot run through tool_gate. It is in your tool list now: call it again.`);
    } else failures.set(exec, result);
    return result.content;
  };

  /** Not every dsh says beforehand which tools are conditional. One that exists and is called unknown must be. */
  const runsOnlyIfListed = (agent: Agent, name: string, { error }: ToolResult) =>
    error?.info?.code === 'UNKNOWN_TOOL' && !!catalog.definition(agent, name);

  const find = (agent: Agent, { table, briefing }: Gated, query: unknown, groups: readonly string[]): string => {
    const { tools, notes } = findTools(table, query, groups);
    const schemas = tools.map((tool) => sendSchema(briefing, tool)).join('\n');
    const names = tools.map(({ name }) => name);
    return [schemas, ...notes, ...guidanceFor(agent, names)].filter(Boolean).join('\n\n');
  };

  const answer = (agent: Agent, gated: Gated, args: Record<string, unknown>): string => {
    const { tool, query } = args;
    const action = args.action ?? (query ? 'find' : undefined);
    const groups = [args.groups ?? []].flat();
    if (!isTextList(groups)) throw new Error('"groups" must be a list of group names.');
    if (action === 'find') return find(agent, gated, query || tool, groups);
    // The action may have been meant for the tool, and must then not be taken for one of ours.
    if (tool) throw new Error('To run a tool, set "action" to "call" and put all of its arguments in "arguments".');
    if (action === 'call') throw new Error('call needs "tool", the name of the tool to run, and its "arguments".');
    if (action === 'status') return gate.status(agent).groups.map(groupLine).join('\n') || 'No groups.';
    if (action === 'park' || action === 'mount') return gate.move(agent, action, groups, inEnglish);
    throw new Error('"action" must be one of find, call, status, mount, park.');
  };

  const execute = async (args: unknown, exec: Exec) => {
    reachedBody.add(exec);
    const { agent } = exec;
    const gated = gatedOf(agent);
    if (!agent || !gated) throw new Error('tool_gate works only for the agent that was given it.');
    const written = writtenTarget(exec);
    if (written) return { content: await forward(agent, gated, written, exec) };
    return { content: textBlocks(answer(agent, gated, isRecord(args) ? args : {})) };
  };

  const isOurs = ({ name, agent }: Exec) => name === GATE_TOOL && !!gatedOf(agent);

  // The gate itself touches nothing, so asking about it would only add a prompt.
  feature.around('tools/pre-execute', 'outer', (exec, next) => (isOurs(exec) ? { kind: 'allow' } : next()));

  // A throw from our body would keep only the message of the forwarded call's error.
  feature.around('tools/execute', 'outer', async (exec, next) => {
    const result = await next();
    return failures.get(exec) ?? result;
  });

  feature.around('tools/post-execute', 'outer', (exec, _result, next) => {
    if (!isOurs(exec)) return next();
    if (!reachedBody.has(exec)) hiding.askGuardsAgain(exec.agent as Agent);
    // The forwarded call has been reviewed under its own name.
    return writtenTarget(exec) ? { kind: 'accept' } : next();
  });

  return (description: string): Definition => ({ ...gateTool(description), output: OUTPUT, execute });
}

function groupLine({ group, tools, characters, state, kept }: GroupStatus): string {
  const visible = kept ? ` (${kept} often used and still shown)` : '';
  return `${group}: ${state}, ${tools} tools, ${characters} characters${visible}`;
}
