export interface SearchableTool {
    name: string;
    description?: string;
    parameters?: object;
    /** What MCP calls `parameters`. */
    inputSchema?: object;
}
/**
 * The best tools for a query, best first. An exact name, with or without its `mcp__server__` prefix, comes first.
 * The index is kept for as long as you pass the same array with the same tools in it.
 *
 * @example
 * ```js
 * const tools = [{ name: 'sendMail', description: '发送邮件' }, { name: 'list_files', description: 'List a folder' }];
 * assert.equal(searchTools(tools, 'listing the files', 5)[0].name, 'list_files');
 * assert.equal(searchTools(tools, '邮件', 5)[0].name, 'sendMail');
 * ```
 */
export declare const searchTools: <Tool extends SearchableTool>(tools: readonly Tool[], query: string, limit?: number) => Tool[];
