/** A whole gate for a loop of your own: MCP servers go in, one small tool comes out, and it answers each call. */
import type { McpTool } from './bridge.ts';
import { parseArguments } from './call-assembler.ts';
import { check, OBJECT } from './checks.ts';
import { type GateState, moveGroups } from './gate.ts';
import { searchTools } from './gate-search.ts';
import { gateTarget, gateTool, type ToolCall, type ToolSchema, toolsNamed } from './gate-tool.ts';

const CREATING = 'create a gate';

export interface GateOptions {
  /** The servers that start parked. Default: all. */
  parked?: readonly string[];
}

interface Origin {
  /** The full name, `mcp__<server>__<tool>`. */
  name: string;
  server: string;
  tool: string;
}

export type Resolution =
  /** Call `tool` on `server`. */
  | ({ kind: 'run'; arguments: Record<string, unknown> } & Origin)
  /** Send `text` to the model as the call's result. */
  | { kind: 'answer'; text: string; isError: boolean };

export interface Gate {
  /** What to send with the next request: `tool_gate`, and the tools of mounted servers. */
  readonly tools: ToolSchema[];
  /** Takes any call of the model, with `arguments` as an object or as JSON text. A wrong call gets an error answer. */
  resolve(call: ToolCall): Resolution;
}

/**
 * Takes each server's name and what its `listTools()` gave. A parked tool can be called through `tool_gate` or
 * directly, by its full name or its own, so what is sent changes only on `mount` and `park`.
 *
 * @example
 * ```js
 * const gate = createGate({ git: [{ name: 'log', description: 'List commits', inputSchema: { type: 'object' } }] });
 * assert.deepEqual(gate.tools.map((tool) => tool.name), ['tool_gate']);
 * assert.match(gate.resolve({ name: 'tool_gate', arguments: { query: 'commit' } }).text, /mcp__git__log/);
 * assert.equal(gate.resolve({ name: 'log', arguments: {} }).server, 'git');
 * ```
 */
export const createGate = (servers: Record<string, readonly McpTool[]>, options?: GateOptions): Gate => {
  check(CREATING, 'servers', servers, OBJECT);
  const groups = new Map<string, ToolSchema[]>();
  const origins: Record<string, Origin> = {};
  let listing = 'Parked tools: find their schemas, then call them by name. mount voids the cache.';
  for (const server in servers) {
    check(CREATING, server, servers[server]);
    listing += `\n${server}:`;
    groups.set(
      server,
      (servers[server] as McpTool[]).map(({ name: tool, description = '', inputSchema }) => {
        const name = `mcp__${server}__${tool}`;
        origins[name] = { name, server, tool };
        listing += ` ${tool}`;
        return { name, description, parameters: inputSchema };
      }),
    );
  }
  const tools = [...groups.values()].flat();
  const gate = gateTool(listing);
  let state: GateState = moveGroups({ parked: [], kept: [] }, groups, 'park', options?.parked);
  const answer = (text: string, isError = false): Resolution => ({ kind: 'answer', text, isError });

  return {
    get tools() {
      return [gate, ...tools.filter(({ name }) => !state.parked.includes((origins[name] as Origin).server))];
    },
    resolve({ name, arguments: written }) {
      try {
        const args = parseArguments(written);
        const target = name === gate.name ? gateTarget(args) : { name, arguments: args };
        if (target) {
          const [tool, namesake] = toolsNamed(tools, target.name);
          check('call', 'tool', target.name, 'a full name, as find gives it', !namesake && !!tool);
          check('call', 'arguments', target.arguments, OBJECT);
          return { kind: 'run', ...target, ...origins[(tool as ToolSchema).name] } as Resolution;
        }
        const { action = 'find', query, groups: names } = args as { action?: string; query: string; groups?: string[] };
        if (action === 'find') return answer(JSON.stringify(searchTools(tools, query)));
        if (action !== 'status') state = moveGroups(state, groups, action as 'park' | 'mount', names);
        return answer(`Parked: ${state.parked}`);
      } catch (error) {
        return answer((error as Error).message, true);
      }
    },
  };
};
