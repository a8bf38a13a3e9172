export interface BridgeOptions {
    command: string;
    args?: readonly string[];
    cwd?: string;
    /** Added to this process's environment, from which keys, tokens, secrets, passwords and `DSH_*` are removed. */
    env?: Record<string, string>;
    /** Time allowed for the handshake. Default: 60,000. `Infinity` is allowed here and below. */
    initTimeoutMs?: number;
    /** Time allowed for each request. Default: 120,000. */
    callTimeoutMs?: number;
    /** A longer line from the child closes the bridge. Default: 64 million characters. */
    maxMessageLength?: number;
    /** Called when the server says that its tool list changed. */
    onToolsChanged?: () => void;
}
export interface McpTool {
    name: string;
    description?: string;
    inputSchema: Record<string, unknown>;
    outputSchema?: Record<string, unknown>;
    annotations?: {
        readOnlyHint?: boolean;
        destructiveHint?: boolean;
        [hint: string]: unknown;
    };
}
export interface McpResult {
    content: {
        type: string;
        text?: string;
        [field: string]: unknown;
    }[];
    structuredContent?: unknown;
    isError?: boolean;
}
/** After `TIMEOUT` of a call and after `REFUSED`, a JSON-RPC error, the bridge lives on. After the others it is gone. */
export interface BridgeError extends Error {
    code: 'START_FAILED' | 'EXITED' | 'CLOSED' | 'TOO_LARGE' | 'TIMEOUT' | 'REFUSED';
}
/** Requests wait for the handshake. They reject with a `BridgeError`, or with the reason of the signal that aborted. */
export interface Bridge {
    readonly pid: number | undefined;
    /** Resolves with the reason once the child has gone. Never rejects. */
    readonly closed: Promise<BridgeError>;
    listTools(): Promise<McpTool[]>;
    /** A tool's own failure resolves, with `isError`. `meta` is sent as the request's `_meta`. */
    callTool(name: string, args?: object, signal?: AbortSignal, meta?: object): Promise<McpResult>;
    /** Closes stdin, then sends SIGTERM and SIGKILL a second apart, to all that the child started too. Never rejects. */
    close(): Promise<void>;
}
/**
 * Starts an MCP server and connects to it.
 *
 * @example
 * ```js
 * const bridge = spawnBridge({ command: 'node', args: ['dist/cli.js', 'gateway'] });
 * assert.ok((await bridge.listTools()).some((tool) => tool.name === 'gw_stats'));
 * await bridge.close();
 * ```
 */
export declare const spawnBridge: ({ command, args, cwd, env, initTimeoutMs, callTimeoutMs, maxMessageLength, onToolsChanged, }: BridgeOptions) => Bridge;
/**
 * The parameters of our `initialize` request, for clients on other transports.
 *
 * @example
 * ```js
 * assert.equal(MCP_HANDSHAKE.clientInfo.name, 'dsh-slipstream');
 * ```
 */
export declare const MCP_HANDSHAKE: {
    protocolVersion: string;
    capabilities: {};
    clientInfo: {
        name: string;
        version: string;
    };
};
/**
 * Follows `tools/list` through its pages, over any transport. Rejects past 1,000 pages or 64 million characters.
 *
 * @example
 * ```js
 * const page = async ({ cursor }) => (cursor ? { tools: [{ name: 'b' }] } : { tools: [{ name: 'a' }], nextCursor: '2' });
 * assert.equal((await listAllTools(page)).length, 2);
 * ```
 */
export declare const listAllTools: (page: (params: {
    cursor?: string;
}) => Promise<{
    tools: McpTool[];
    nextCursor?: string;
}>) => Promise<McpTool[]>;
