/** An MCP client over a child process's stdio. It owns that child and nothing else. */
import { spawn } from 'node:child_process';
import process from 'node:process';
import { splitLines } from './lines.ts';

export interface BridgeOptions {
  command: string;
  args?: readonly string[];
  cwd?: string;
  /** Added to this process's environment, from which keys, tokens, secrets, passwords and `DSH_*` are removed. */
  env?: Record<string, string>;
  /** Time allowed for the handshake. Default: 60,000. */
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
  annotations?: { readOnlyHint?: boolean; destructiveHint?: boolean; [hint: string]: unknown };
}

export interface McpResult {
  content: { type: string; text?: string; [field: string]: unknown }[];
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
  /** Closes stdin, then sends SIGTERM and SIGKILL a second apart. Resolves when the child has gone. */
  close(): Promise<void>;
}

interface Incoming {
  id?: number;
  method?: string;
  result?: unknown;
  error?: { message: string };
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
export function spawnBridge(options: BridgeOptions): Bridge {
  const { command, initTimeoutMs = 60_000, callTimeoutMs = 120_000, maxMessageLength = 64e6 } = options;
  const inherited = Object.entries(process.env).filter(([name]) => !/KEY|TOKEN|SECRET|PASSWORD|^DSH_/i.test(name));
  const child = spawn(command, options.args ?? [], {
    cwd: options.cwd,
    env: { ...Object.fromEntries(inherited), ...options.env },
    windowsHide: true,
  });
  const pending = new Map<unknown, (error: unknown, result?: unknown) => void>();
  let lastId = 0;
  let stderrTail = '';
  let failure: BridgeError | undefined;
  let hasExited = false;

  const errorOf = (code: BridgeError['code'], problem: string): BridgeError =>
    Object.assign(new Error(`MCP server ${command} ${problem}`), { code });
  const send = (message: object) => failure || child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);

  const fail = (error: BridgeError) => {
    failure ??= error;
    for (const settle of pending.values()) settle(failure);
    return failure;
  };

  const closed = new Promise<BridgeError>((resolve) => {
    const end = (code: BridgeError['code'], problem: string) =>
      resolve(fail(errorOf(code, `${problem}\n${stderrTail}`.trim())));
    child.on('error', (error) => end('START_FAILED', `could not start: ${error.message}`));
    child.on('exit', (code, signal) => {
      hasExited = true;
      const exited = () => {
        clearTimeout(timer);
        child.stdout.destroy();
        child.stderr.destroy();
        end('EXITED', `exited with ${signal ?? code}`);
      };
      // Its last output may still be in the pipes, but a grandchild can hold them open for ever.
      const timer = setTimeout(exited, 200);
      child.on('close', exited);
    });
  });

  // Not `child.kill`, which on Deno sends only the first signal.
  const kill = (signal: string) => {
    try {
      if (child.pid && !hasExited) process.kill(child.pid, signal);
    } catch {
      // It has just gone.
    }
  };

  const close = async (reason = errorOf('CLOSED', 'was closed')) => {
    fail(reason);
    child.stdin.end();
    const timers = ['SIGTERM', 'SIGKILL'].map((signal, earlier) => setTimeout(kill, 1000 + 1000 * earlier, signal));
    await closed;
    timers.forEach(clearTimeout);
  };

  const request = <Result>(method: string, params: object, signal?: AbortSignal, timeoutMs = callTimeoutMs) =>
    new Promise<Result>((resolve, reject) => {
      if (failure) throw failure;
      signal?.throwIfAborted();
      const id = ++lastId;
      send({ id, method, params });
      const cancel = (error: unknown) => {
        // The protocol forbids cancelling the handshake.
        if (id > 1) send({ method: 'notifications/cancelled', params: { requestId: id } });
        settle(error);
      };
      const abort = () => cancel(signal?.reason);
      const timer = setTimeout(
        () => cancel(errorOf('TIMEOUT', `did not answer ${method} in ${timeoutMs} ms`)),
        timeoutMs,
      );
      const settle = (error: unknown, result?: unknown) => {
        pending.delete(id);
        clearTimeout(timer);
        signal?.removeEventListener('abort', abort);
        if (result === undefined) reject(error);
        else resolve(result as Result);
      };
      pending.set(id, settle);
      signal?.addEventListener('abort', abort);
    });

  const receive = ({ id, method, result, error }: Incoming) => {
    if (!method) {
      if (error) pending.get(id)?.(errorOf('REFUSED', `refused: ${error.message}`));
      else if (result) pending.get(id)?.(null, result);
    } else if (id !== undefined) {
      send(method === 'ping' ? { id, result: {} } : { id, error: { code: -32601, message: 'Method not found' } });
    } else if (method === 'notifications/tools/list_changed') options.onToolsChanged?.();
  };

  // A broken pipe is reported by the exit that follows it.
  child.stdin.on('error', () => {});
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    stderrTail = (stderrTail + text).slice(-2000);
  });
  const receiveLine = (line: string) => {
    try {
      receive(JSON.parse(line));
    } catch {
      // Servers print banners and logs on stdout too.
    }
  };
  const refuseLine = () => close(errorOf('TOO_LARGE', `sent a message over ${maxMessageLength} characters`));
  child.stdout.setEncoding('utf8').on('data', splitLines(receiveLine, refuseLine, maxMessageLength));

  const ready = request('initialize', MCP_HANDSHAKE, undefined, initTimeoutMs).then(
    () => send({ method: 'notifications/initialized' }),
    (error) => void close(error),
  );

  return {
    pid: child.pid,
    closed,
    listTools: () => ready.then(() => listAllTools((params) => request('tools/list', params))),
    callTool: (name, args = {}, signal, meta) =>
      new Promise((resolve, reject) => {
        // An abort must not wait for a slow handshake.
        const abort = () => reject(signal?.reason);
        signal?.throwIfAborted();
        signal?.addEventListener('abort', abort);
        ready
          .then(() => request<McpResult>('tools/call', { name, arguments: args, _meta: meta }, signal))
          .then(resolve, reject)
          .finally(() => signal?.removeEventListener('abort', abort));
      }),
    close: () => close(),
  };
}

/**
 * The parameters of our `initialize` request, for clients on other transports.
 *
 * @example
 * ```js
 * assert.equal(MCP_HANDSHAKE.clientInfo.name, 'dsh-slipstream');
 * ```
 */
export const MCP_HANDSHAKE = {
  protocolVersion: '2025-06-18',
  capabilities: {},
  clientInfo: { name: 'dsh-slipstream', version: '1' },
};

/**
 * Follows `tools/list` through its pages, over any transport. Rejects past 1,000 pages.
 *
 * @example
 * ```js
 * const page = async ({ cursor }) => (cursor ? { tools: [{ name: 'b' }] } : { tools: [{ name: 'a' }], nextCursor: '2' });
 * assert.equal((await listAllTools(page)).length, 2);
 * ```
 */
export async function listAllTools(
  page: (params: { cursor?: string }) => Promise<{ tools: McpTool[]; nextCursor?: string }>,
): Promise<McpTool[]> {
  const pages: McpTool[][] = [];
  for (let cursor: string | undefined; pages.length < 1000; ) {
    const answer = await page({ cursor });
    pages.push(answer.tools);
    cursor = answer.nextCursor;
    if (!cursor) return pages.flat();
  }
  throw new Error('tools/list did not end in 1000 pages');
}
