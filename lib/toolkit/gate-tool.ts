/** The `tool_gate` tool as every host offers it: its definition, how its calls are read, and what a name means. */
import { parseArguments } from './call-assembler.ts';
import { OBJECT, typeOf } from './checks.ts';

export interface ToolCall {
  name: string;
  arguments: unknown;
}

export interface ToolSchema {
  name: string;
  description: string;
  parameters: Record<string, unknown>;
}

const TEXT = { type: 'string' };

/**
 * The definition of `tool_gate`, with a description that lists what is parked.
 *
 * @example
 * ```js
 * assert.equal(gateTool('git: log push').name, 'tool_gate');
 * ```
 */
export const gateTool = (description: string): ToolSchema => ({
  name: 'tool_gate',
  description,
  parameters: {
    type: 'object',
    properties: {
      tool: TEXT,
      // Without `additionalProperties`, a provider that decodes by the schema lets the model write only `{}`.
      arguments: { type: 'object', additionalProperties: true },
      action: { ...TEXT, enum: ['call', 'find', 'status', 'mount', 'park'] },
      query: TEXT,
      groups: { type: 'array', items: TEXT },
    },
  },
});

/**
 * The call that these arguments of `tool_gate` ask for, with the name as written. Undefined for any other action.
 * `action` may be left out, and arguments that stand beside `tool` count as the tool's.
 *
 * @example
 * ```js
 * const target = gateTarget({ tool: 'log', arguments: '{"limit":3}', branch: 'main' });
 * assert.deepEqual(target, { name: 'log', arguments: { branch: 'main', limit: 3 } });
 * ```
 */
export const gateTarget = (gateArguments: unknown): ToolCall | undefined => {
  const { tool, action, arguments: written, ...beside } = Object(gateArguments);
  const inner = parseArguments(written);
  const merged = typeOf(inner) === OBJECT ? { ...beside, ...(inner as object) } : inner;
  if (tool && (action ?? 'call') === 'call') return { name: `${tool}`, arguments: merged };
  return undefined;
};

/**
 * The tool with this full name, or else every tool whose name ends in it after `__`, as an MCP tool's own name does.
 * More than one means that the name is ambiguous.
 *
 * @example
 * ```js
 * const tools = [{ name: 'read' }, { name: 'mcp__docs__read' }, { name: 'mcp__git__log' }];
 * assert.deepEqual(toolsNamed(tools, 'read'), [{ name: 'read' }]);
 * assert.deepEqual(toolsNamed(tools, 'log'), [{ name: 'mcp__git__log' }]);
 * ```
 */
export const toolsNamed = <Tool extends { name: string }>(tools: readonly Tool[], name: string): Tool[] => {
  const exact = tools.find((tool) => tool.name === name);
  return exact ? [exact] : tools.filter((tool) => tool.name.endsWith(`__${name}`));
};
