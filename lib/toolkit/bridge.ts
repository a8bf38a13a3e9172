/** An MCP client over a child process's stdio. It owns that child and nothing else. */
import { spawn, spawnSync } from 'node:child_process';
import { checkAtLeast } from './checks.ts';
import { splitLines } from './lines.ts';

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
  /** Closes stdin, then sends SIGTERM and SIGKILL a second apart, to all that the child started too. Never rejects. */
  close(): Promise<void>;
}

const MAX_LENGTH = 64e6;

type Timer = ReturnType<typeof setTimeout> | undefined;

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
export const spawnBridge = ({
  command,
  args = [],
  cwd,
  env,
  initTimeoutMs = 60_000,
  callTimeoutMs = 120_000,
  maxMessageLength = MAX_LENGTH,
  onToolsChanged,
}: BridgeOptions): Bridge => {
  checkAtLeast('spawn', 'initTimeoutMs', initTimeoutMs, 1);
  checkAtLeast('spawn', 'callTimeoutMs', callTimeoutMs, 1);
  const isWindows = process.platform === 'win32';
  const inherited = { ...process.env };
  for (const name in inherited) if (/KEY|TOKEN|SECRET|PASSWORD|^DSH_/i.test(name)) delete inherited[name];
  // In a process group of its own, a server can be ended together with the wrapper script that started it.
  const child = spawn(command, args, {
    cwd,
    env: { ...inherited, ...env },
    windowsHide: true,
    detached: !isWindows,
  });
  const { pid, stdin, stdout, stderr } = child;
  const pending = {} as Record<number, (error: unknown, result?: unknown) => void>;
  let lastId = 0;
  let stderrTail = '';
  let failure: BridgeError | undefined;

  const errorOf = (code: BridgeError['code'], problem: string): BridgeError =>
    Object.assign(Error(`MCP server ${command} ${problem}`), { code });
  const send = (message: object) => failure || stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);

  const fail = (error: BridgeError) => {
    failure ??= error;
    for (const id in pending) pending[id]?.(failure);
    return failure;
  };

  const kill = (signal?: string) => {
    try {
      if (isWindows) spawnSync('taskkill', ['/t', '/f', '/pid', `${pid}`]);
      else process.kill(-(pid as number), signal);
    } catch {
      // It has gone, or never started.
    }
  };

  const closed = new Promise<BridgeError>((resolve) => {
    let drainTimer: Timer;
    child
      .on('error', (error) => resolve(fail(errorOf('START_FAILED', `could not start: ${error.message}`))))
      .on('exit', () => {
        // Nothing that the child started may outlive it. Windows can find those only while the child lives.
        if (!isWindows) kill('SIGKILL');
        // Its last output may still be in the pipes, but a process that left its group can hold them open for ever.
        drainTimer = setTimeout(() => child.stdio.map((pipe) => pipe?.destroy()), 200);
      })
      .on('close', (code, signal) => {
        clearTimeout(drainTimer);
        resolve(fail(errorOf('EXITED', `exited with ${signal ?? code}\n${stderrTail}`.trim())));
      });
  });

  const close = async (reason: BridgeError) => {
    fail(reason);
    stdin.end();
    const timers = [setTimeout(kill, 1000), setTimeout(kill, 2000, 'SIGKILL')];
    await closed;
    timers.map(clearTimeout);
  };

  let handshake: Promise<unknown> | undefined;
  const request = <Result>(method: string, params: object, signal?: AbortSignal, timeoutMs = callTimeoutMs) =>
    new Promise<Result>((resolve, reject) => {
      if (failure) throw failure;
      signal?.throwIfAborted();
      const id = ++lastId;
      let timer: Timer;
      const cancel = (error: unknown) => {
        // Only what was sent is cancelled, and the protocol forbids cancelling the handshake.
        if (timer && id > 1) send({ method: 'notifications/cancelled', params: { requestId: id } });
        settle(error);
      };
      const abort = () => cancel(signal?.reason);
      const settle = (error: unknown, result?: unknown) => {
        delete pending[id];
        clearTimeout(timer);
        signal?.removeEventListener('abort', abort);
        if (result) resolve(result as Result);
        else reject(error);
      };
      pending[id] = settle;
      signal?.addEventListener('abort', abort);
      (async () => {
        await handshake;
        if (!pending[id]) return;
        send({ id, method, params });
        const timeOut = () => cancel(errorOf('TIMEOUT', `did not answer ${method} in ${timeoutMs} ms`));
        // This is 23 days. A timer set much longer, or to `Infinity`, fires at once.
        timer = setTimeout(timeOut, Math.min(timeoutMs, 2e9));
      })().catch(settle);
    });

  const receive = (line: string) => {
    try {
      const { id, method, result, error }: Incoming = JSON.parse(line);
      if (!method) {
        if (error || result) pending[id as number]?.(error && errorOf('REFUSED', `refused: ${error.message}`), result);
      } else if (id !== undefined) {
        send(method === 'ping' ? { id, result: {} } : { id, error: { code: -32601, message: 'Method not found' } });
      } else if (method === 'notifications/tools/list_changed') onToolsChanged?.();
    } catch {
      // Servers print banners and logs on stdout too.
    }
  };
  const refuseLine = () => close(errorOf('TOO_LARGE', `sent a message over ${maxMessageLength} characters`));

  // A broken pipe is reported by the exit that follows it.
  stdin.on('error', () => {});
  stdout.setEncoding('utf8').on('data', splitLines(receive, refuseLine, maxMessageLength));
  stderr.setEncoding('utf8').on('data', (text: string) => {
    stderrTail = (stderrTail + text).slice(-2000);
  });

  handshake = request('initialize', MCP_HANDSHAKE, undefined, initTimeoutMs).then(
    () => send({ method: 'notifications/initialized' }),
    close,
  );

  return {
    pid,
    closed,
    listTools: () => listAllTools((params) => request('tools/list', params)),
    callTool: (name, toolArguments = {}, signal, meta) =>
      request('tools/call', { name, arguments: toolArguments, _meta: meta }, signal),
    close: () => close(errorOf('CLOSED', 'was closed')),
  };
};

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
 * Follows `tools/list` through its pages, over any transport. Rejects past 1,000 pages or 64 million characters.
 *
 * @example
 * ```js
 * const page = async ({ cursor }) => (cursor ? { tools: [{ name: 'b' }] } : { tools: [{ name: 'a' }], nextCursor: '2' });
 * assert.equal((await listAllTools(page)).length, 2);
 * ```
 */
export const listAllTools = async (
  page: (params: { cursor?: string }) => Promise<{ tools: McpTool[]; nextCursor?: string }>,
): Promise<McpTool[]> => {
  const pages: McpTool[][] = [];
  let cursor: string | undefined;
  for (let length = 0; pages.length < 1000 && length < MAX_LENGTH; ) {
    const answer = await page({ cursor });
    length += JSON.stringify(answer).length;
    pages.push(answer.tools);
    cursor = answer.nextCursor;
    if (!cursor) return pages.flat();
  }
  throw Error(`tools/list did not end in 1000 pages or ${MAX_LENGTH} characters`);
};
