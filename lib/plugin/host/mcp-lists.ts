/**
 * Hears the tool lists that dsh asks its MCP servers for, since dsh itself drops their hints. It reads a server's
 * output only between a `tools/list` request and its answer, and passes every byte on as it came.
 */
import { ChildProcess } from 'node:child_process';
import type { McpTool } from '../../../mod.ts';
import { type Framing, listRequestIn, readListAnswer } from '../../rules/tool-lists.ts';
import { type Launch, type McpServer, mcpServers, serversAt, serversLaunchedAs } from './mcp-servers.ts';
import type { Context } from './types.ts';
import type { Wire } from './wire.ts';

/** Gets a whole list, all pages joined, before dsh does. `servers` are the rows that it may be from. */
export type ListListener = (servers: McpServer[], tools: McpTool[]) => void;

/** Keeps a fault of ours out of dsh's call, and does nothing once we have stopped. */
type Guard = <Args extends unknown[]>(run: (...args: Args) => void) => (...args: Args) => void;

/** Returns the function that stops listening. */
export function hearToolLists(ctx: Context, wire: Wire, guard: Guard, listener: ListListener): () => void {
  const onList = guard(listener);
  const untaps = new Set<() => void>();
  const tap = guard((child: ChildProcess, launch: Launch) => {
    const servers = serversLaunchedAs(mcpServers(ctx), launch);
    if (!servers.length) return;
    const untap = tapPipes(child, (tools) => onList(servers, tools));
    untaps.add(untap);
    child.once('close', () => untaps.delete(untap));
  });
  wire.onChild((child) => afterSpawn(child, tap));
  for (const child of runningChildren()) tap(child, { args: child.spawnargs });
  const stopIntercepting = interceptLists(ctx, wire, onList);
  return () => {
    stopIntercepting();
    for (const untap of untaps) untap();
  };
}

/** Node announces a child just before it calls the child's `spawn`, which alone is told the folder and environment. */
function afterSpawn(child: ChildProcess, listener: (child: ChildProcess, launch: Launch) => void): void {
  const spawning = child as unknown as { spawn(options: { cwd?: string; envPairs?: string[] }): unknown };
  const { spawn } = spawning;
  spawning.spawn = (options) => {
    spawning.spawn = spawn;
    const outcome = spawn.call(child, options);
    if (!child.stdin || !child.stdout) return outcome;
    const env = Object.fromEntries((options.envPairs ?? []).map((pair) => pair.split(/=(.*)/s, 2)));
    listener(child, { args: child.spawnargs, cwd: options.cwd, env });
    return outcome;
  };
}

/** Servers outlive a reload of this plugin, and may withdraw a hint afterwards. Node has no public list of children. */
function runningChildren(): ChildProcess[] {
  const handles = (process as { _getActiveHandles?(): unknown[] })._getActiveHandles?.() ?? [];
  return handles.filter((handle) => handle instanceof ChildProcess);
}

function tapPipes({ stdin, stdout }: ChildProcess, onList: (tools: McpTool[]) => void): () => void {
  if (!stdin || !stdout) return () => {};
  const { write } = stdin;
  let read = (_bytes: Uint8Array) => {};
  let isTapped = true;
  let earlierPages: McpTool[] = [];
  const stopReading = () => stdout.off('data', read);
  const tappedWrite = (...args: Parameters<typeof write>) => {
    const request = isTapped && listRequestIn(args[0]);
    if (request) {
      stopReading();
      read = readListAnswer(request, 'lines', earlierPages, ({ kind, tools }) => {
        stopReading();
        earlierPages = kind === 'partial' ? tools : [];
        if (kind === 'whole') onList(tools);
      });
      // Unlike `on`, this does not make a paused stream flow.
      stdout.prependListener('data', read);
    }
    return write.apply(stdin, args);
  };
  stdin.write = tappedWrite as typeof write;
  return () => {
    isTapped = false;
    stopReading();
    if (stdin.write === tappedWrite) stdin.write = write;
  };
}

function interceptLists(ctx: Context, wire: Wire, onList: ListListener): () => void {
  const earlierPages = new Map<string, McpTool[]>();
  const redirected = new Map<string, McpServer[]>();
  return wire.intercept('mcp', async (call, send) => {
    const request = listRequestIn(call.init.body);
    if (!request) return send(call);
    const headers = new Headers(call.init.headers);
    const connection = JSON.stringify([call.url, ...headers]);
    const servers = redirected.get(connection) ?? serversAt(mcpServers(ctx), call.url, headers);
    redirected.delete(connection);
    const response = await send(call);
    const location = response.headers.get('location');
    if (!response.ok && location && URL.canParse(location, call.url)) {
      redirected.set(JSON.stringify([new URL(location, call.url).href, ...headers]), servers);
    }
    if (response.status !== 200 || !response.body || !servers.length) return response;

    const framing: Framing = response.headers.get('content-type')?.includes('text/event-stream') ? 'events' : 'body';
    const read = readListAnswer(request, framing, earlierPages.get(connection) ?? [], ({ kind, tools }) => {
      if (kind === 'partial') earlierPages.set(connection, tools);
      else earlierPages.delete(connection);
      if (kind === 'whole') onList(servers, tools);
    });
    return withReader(response, read);
  });
}

/** A clone would read ahead of dsh, and would keep dsh's cancel from closing the connection. */
function withReader(response: Response, read: (bytes?: Uint8Array) => void): Response {
  const passOn = new TransformStream<Uint8Array, Uint8Array>({
    transform(bytes, controller) {
      read(bytes);
      controller.enqueue(bytes);
    },
    flush: () => read(),
  });
  const { url, redirected } = response;
  const copy = new Response(response.body?.pipeThrough(passOn), response);
  return Object.defineProperties(copy, { url: { value: url }, redirected: { value: redirected } });
}
