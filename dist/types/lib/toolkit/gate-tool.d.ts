export interface ToolCall {
    name: string;
    arguments: unknown;
}
export interface ToolSchema {
    name: string;
    description: string;
    parameters: Record<string, unknown>;
}
/**
 * The definition of `tool_gate`, with a description that lists what is parked.
 *
 * @example
 * ```js
 * assert.equal(gateTool('git: log push').name, 'tool_gate');
 * ```
 */
export declare const gateTool: (description: string) => ToolSchema;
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
export declare const gateTarget: (gateArguments: unknown) => ToolCall | undefined;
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
export declare const toolsNamed: <Tool extends {
    name: string;
}>(tools: readonly Tool[], name: string) => Tool[];
