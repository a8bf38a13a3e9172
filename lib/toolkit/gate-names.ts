/** Says which tool a written name means, and which call a `tool_gate` call asks for. */
import { parseArguments } from './call-assembler.ts';
import { isRecord } from './checks.ts';

export interface ToolCall {
  name: string;
  arguments: unknown;
}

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
export function toolsNamed<Tool extends { name: string }>(tools: readonly Tool[], name: string): Tool[] {
  const exact = tools.find((tool) => tool.name === name);
  return exact ? [exact] : tools.filter((tool) => tool.name.endsWith(`__${name}`));
}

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
export function gateTarget(gateArguments: unknown): ToolCall | undefined {
  const { tool, action, arguments: written, ...beside } = Object(gateArguments);
  if ((action ?? 'call') !== 'call' || !tool || typeof tool !== 'string') return undefined;
  // Some models fill in every parameter of `tool_gate`, leaving empty the ones that they do not need.
  for (const key of ['query', 'groups']) if (beside[key] === null || beside[key]?.length === 0) delete beside[key];
  const inner = parseArguments(written);
  return { name: tool, arguments: isRecord(inner) ? { ...beside, ...inner } : inner };
}
