/** A whole gate for a loop of your own: MCP servers go in, one small tool comes out, and it answers each call. */
import type { McpTool } from './bridge.ts';
import { type ToolCall, type ToolSchema } from './gate-tool.ts';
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
({
    kind: 'run';
    arguments: Record<string, unknown>;
} & Origin)
/** Send `text` to the model as the call's result. */
 | {
    kind: 'answer';
    text: string;
    isError: boolean;
};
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
export declare const createGate: (servers: Record<string, readonly McpTool[]>, options?: GateOptions) => Gate;
export {};
