/** The `tool_gate` tool. A forwarded call meets policy, approval and timeouts once, under its real name. */

import { searchTools } from '../../../../mod.ts';
import { type Call, GATE_TOOL, writtenTarget } from '../../../rules/calls.ts';
import { nearestNames } from '../../../rules/suggest.ts';
import { isRecord, isTextList } from '../../../rules/values.ts';
import { textBlocks } from '../../host/messages.ts';
import type { Agent, ContentBlock, Definition, Exec, ToolResult, ToolSchema } from '../../host/types.ts';
import { executeTool } from '../../host/versions.ts';
import type { Feature } from '../../runtime/feature.ts';
import type { Shared } from '../../runtime/shared.ts';
import { schemaText } from './groups.ts';
import type { GuidanceFor } from './sections.ts';
import type { Gate, GroupStatus } from './types.ts';

const ACTIONS = ['find', 'call', 'status', 'mount', 'park'];
const FOUND_TOOLS = 5;
const MAX_QUERY_LENGTH = 10_000;
const WRONG_ARGUMENTS = /-32602|\b(invalid (arguments?|input|param\w*)|validation|required|missing|expected)\b/i;

// `tool` comes first: the web UI labels a call with its first string argument.
const PARAMETERS = {
  type: 'object',
  properties: {
    tool: { type: 'string' },
    arguments: { type: 'object' },
    action: { type: 'string', enum: ACTIONS },
    query: { type: 'string' },
    groups: { type: 'array', items: { type: 'string' } },
  },
  required: ['action'],
};

/** Returns a function that makes the tool's definition. */
export function installGateTool(feature: Feature, gate: Gate, guidanceFor: GuidanceFor, { catalog }: Shared) {
  const failures = new WeakMap<Exec, ToolResult>();

  /** A parked tool's short name may also be the full name of a visible tool, and then it means either. */
  const toolsNamed = (agent: Agent, name: string): ToolSchema[] => {
    const hidden = gate.hidden(agent);
    const isParked = hidden.some((tool) => tool.name === name);
    const namesakes = isParked ? [] : hidden.filter((tool) => tool.name.endsWith(`__${name}`));
    const all = [...catalog.named(agent, name), ...namesakes];
    return [...new Map(all.map((tool) => [tool.name, tool])).values()];
  };

  const unknownTool = (agent: Agent, name: string) => {
    const names = catalog.tools(agent).map((tool) => tool.name);
    return new Error(`Unknown tool "${name}". Nearest: ${nearestNames(name, names)}.`);
  };

  const find = (agent: Agent, query: unknown): string => {
    if (typeof query !== 'string' || !query.trim() || query.length > MAX_QUERY_LENGTH) {
      throw new Error(`find needs "query": tool names or keywords, up to ${MAX_QUERY_LENGTH} characters.`);
    }
    const words = query.split(/[\s,]+/).filter(Boolean);
    const isName = (word: string) => toolsNamed(agent, word).length > 0;
    const misspelt = words.find((word) => word.startsWith('mcp__') && !isName(word));
    if (misspelt) throw unknownTool(agent, misspelt);
    // "read write" are keywords, though each is also a tool.
    const namesTools = words.every((word) => (words.length === 1 || /[_-]/.test(word)) && isName(word));
    const named = namesTools || (query.includes(',') && words.every(isName));
    const found = named
      ? [...new Set(words.flatMap((word) => toolsNamed(agent, word)))]
      : searchTools(gate.hidden(agent), query, FOUND_TOOLS);
    if (!found.length) return `No parked tool matches "${query}". Try other words, or a name from the list.`;
    const guidance = guidanceFor(
      agent,
      found.map(({ name }) => name),
    );
    return [found.map(schemaText).join('\n'), ...guidance].join('\n\n');
  };

  const forwardedCall = (agent: Agent, call: Call): Call => {
    const target = writtenTarget(call);
    if (!target) throw new Error('call needs "tool", the name of the tool to run, and its "arguments".');
    const [tool, ...others] = toolsNamed(agent, target.name);
    if (!tool) throw unknownTool(agent, target.name);
    if (others.length) {
      const names = [tool, ...others].map(({ name }) => name);
      throw new Error(
        `Several tools are called "${target.name}". Use a full name, or call it directly: ${names.join(', ')}.`,
      );
    }
    if (!isRecord(target.arguments)) throw new Error(`"arguments" must be an object.\n${schemaText(tool)}`);
    return { name: tool.name, arguments: target.arguments };
  };
  catalog.forwardWith((agent, call) => {
    try {
      return forwardedCall(agent, call);
    } catch {
      return undefined;
    }
  });

  const call = async (agent: Agent, exec: Exec): Promise<readonly ContentBlock[]> => {
    const { callId, rootCallId, parent, signal } = exec;
    const inner = { callId, rootCallId, parent, signal, agent, ...forwardedCall(agent, exec) };
    const result = await executeTool(feature.ctx, inner);
    if (result.isError) failures.set(exec, result);
    else for (const context of result.additionalContexts ?? []) exec.deferContext?.(context);
    if (result.concludesTurn) exec.concludeTurn?.();
    return result.content;
  };

  const act = (args: unknown, exec: Exec) => {
    const { action, query, groups } = isRecord(args) ? args : ({} as Record<string, unknown>);
    const agent = exec.agent as Agent;
    if (action === 'call' || writtenTarget(exec)) return call(agent, exec);
    if (action === 'find') return textBlocks(find(agent, query));
    if (action === 'status') return textBlocks(gate.status(agent).groups.map(groupLine).join('\n') || 'No groups.');
    if (action !== 'park' && action !== 'mount') throw new Error(`"action" must be one of ${ACTIONS.join(', ')}.`);
    const names = [groups ?? []].flat();
    if (!isTextList(names)) throw new Error('"groups" must be a list of group names.');
    return textBlocks(gate.move(agent, action, names));
  };

  const isOurs = ({ name, agent }: Exec) =>
    name === GATE_TOOL && !!agent && catalog.definition(agent, name)?.parameters === PARAMETERS;

  // The gate itself touches nothing, so asking about it would only add a prompt.
  feature.around('tools/pre-execute', 'outer', (exec, next) => (isOurs(exec) ? { kind: 'allow' } : next()));

  feature.around('tools/execute', 'outer', async (exec, next) => {
    const result = await next();
    return failures.get(exec) ?? result;
  });

  feature.around('tools/post-execute', 'outer', async (exec, result, next) => {
    if (writtenTarget(exec) && isOurs(exec)) return { kind: 'accept' };
    const review = await next();
    const { error } = result;
    const tool = error && review.kind === 'accept' && gate.hidden(exec.agent).find(({ name }) => name === exec.name);
    if (!tool || !(WRONG_ARGUMENTS.test(error.message) || lacksRequired(tool, exec.arguments))) return review;
    return {
      ...review,
      content: [...(review.content ?? result.content), ...textBlocks(`\nSchema: ${schemaText(tool)}`)],
    };
  });

  return (description: string): Definition => ({
    name: GATE_TOOL,
    description,
    parameters: PARAMETERS,
    output: {
      schema: { type: 'object', properties: { content: { type: 'array', items: {} } }, required: ['content'] },
      render: (_args, value) => (value as { content: ContentBlock[] }).content,
    },
    execute: async (args, exec) => ({ content: await act(args, exec) }),
  });
}

export function groupLine({ group, tools, characters, state, kept }: GroupStatus): string {
  const visible = kept ? ` (${kept} often used and still shown)` : '';
  return `${group}: ${state}, ${tools} tools, ${characters} characters${visible}`;
}

function lacksRequired({ parameters: { required } }: ToolSchema, args: unknown): boolean {
  return isTextList(required) && required.some((name) => !isRecord(args) || !(name in args));
}
