/** The MCP servers of the running profile, and how to ask one for its tools. No tool is ever called. */
import { createHash } from 'node:crypto';
import { type McpTool, spawnBridge } from '../../../mod.ts';
import { messageOf } from '../../rules/values.ts';
import { digest } from '../../state/optional-files.ts';
import { listOverHttp } from './mcp-http.ts';
import type { Context } from './types.ts';
import { runningPlugins } from './versions.ts';

const TIMEOUT_MS = 20_000;

export interface ServerRow {
  serverName: string;
  transport?: string;
  command?: string;
  args?: string[];
  cwd?: string;
  env?: Record<string, string>;
  url?: string;
  headers?: Record<string, string>;
}

export interface McpServer {
  row: ServerRow;
  /** Leaves out the environment and headers, so that rotating a secret keeps the user's grants. */
  identity: string;
}

export function mcpServers(ctx: Context): McpServer[] {
  const servers = runningPlugins(ctx, /^mcp-client$/).flatMap(({ config }) => {
    if (typeof config.serverName !== 'string') return [];
    const row = config as unknown as ServerRow;
    return { row, identity: digest(JSON.stringify([row.serverName, row.command, row.args, row.cwd, row.url])) };
  });
  return servers.toSorted((a, b) => (a.row.serverName < b.row.serverName ? -1 : 1));
}

/** Rejects with a message that holds none of the row's secrets. */
export async function askForTools(row: ServerRow, signal: AbortSignal): Promise<McpTool[]> {
  try {
    const deadline = AbortSignal.any([signal, AbortSignal.timeout(2 * TIMEOUT_MS)]);
    const tools = await (row.url ? listOverHttp(row.url, row.headers ?? {}, deadline) : listOverStdio(row, deadline));
    if (!tools.every((tool) => typeof tool?.name === 'string')) throw new Error('its tool list is malformed');
    return tools;
  } catch (error) {
    const cause = error instanceof Error && error.cause ? `: ${messageOf(error.cause)}` : '';
    throw new Error(withoutSecrets(messageOf(error) + cause, row));
  }
}

async function listOverStdio({ command = '', args, cwd, env }: ServerRow, signal: AbortSignal): Promise<McpTool[]> {
  const timeouts = { initTimeoutMs: TIMEOUT_MS, callTimeoutMs: TIMEOUT_MS };
  const bridge = spawnBridge({
    ...launcherFor(command, args ?? [], process.platform),
    cwd: cwd || undefined,
    env,
    ...timeouts,
  });
  signal.addEventListener('abort', bridge.close, { once: true });
  try {
    return await bridge.listTools();
  } finally {
    signal.removeEventListener('abort', bridge.close);
    await bridge.close();
  }
}

/** On Windows `npx` and its like are scripts that only cmd starts. Words that cmd would interpret never go through it. */
export function launcherFor(command: string, args: string[], platform: string): { command: string; args: string[] } {
  const isScript = platform === 'win32' && /^[\w-]+(\.cmd|\.bat)?$/i.test(command);
  const isPlain = !/[&|<>^%!"()\r\n]/.test(args.join(''));
  return isScript && isPlain ? { command: 'cmd.exe', args: ['/d', '/c', command, ...args] } : { command, args };
}

/** A server may print a secret in any encoding, so nothing that it wrote to stderr is passed on. */
export function withoutSecrets(message: string, row: ServerRow): string {
  const values = [...Object.values({ ...row.env, ...row.headers }), ...(row.args ?? []), row.url ?? ''];
  const secrets = values.flatMap((value) => [value, ...value.split(/[\s=&?]/)]).filter((value) => value.length > 3);
  const [firstLine = ''] = message.split('\n');
  return secrets
    .toSorted((a, b) => b.length - a.length)
    .reduce((text, secret) => text.replaceAll(secret, '***'), firstLine)
    .slice(0, 200);
}

/** The name that dsh gives a server's tool. */
export function publicName(server: string, tool: string): string {
  const joined = `mcp__${server}__${tool}`;
  if (/^[\w-]{1,64}$/.test(joined)) return joined;
  const hash = createHash('sha256').update(`${server}\0${tool}`).digest('hex');
  return `${joined.replace(/[^\w-]/g, '_').slice(0, 51)}_${hash.slice(0, 12)}`;
}
