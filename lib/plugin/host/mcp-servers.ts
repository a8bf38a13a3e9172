/** The MCP servers of the running profile, and which of them a process or a request belongs to. */
import { createHash } from 'node:crypto';
import { digest } from '../../state/optional-files.ts';
import type { Context } from './types.ts';
import { runningPlugins } from './versions.ts';

/** Newer dsh fills these in when it connects, and keeps the row as it was written. */
const TEMPLATE = /\$\{(?:env|credential):\w+\}/;

export interface ServerRow {
  serverName: string;
  command?: string;
  args?: string[];
  cwd?: string;
  env?: Record<string, string>;
  url?: string;
  headers?: Record<string, string>;
}

export interface McpServer {
  row: ServerRow;
  /** A hash of the server's name and how it is reached. Rotating a secret in `env` or `headers` does not change it. */
  identity: string;
}

/** How a process was started. The folder and the environment are not known for one that started before us. */
export interface Launch {
  args: readonly string[];
  cwd?: string;
  env?: Record<string, string>;
}

export function mcpServers(ctx: Context): McpServer[] {
  const servers = runningPlugins(ctx, /^mcp-client$/).flatMap(({ config }) => {
    if (typeof config.serverName !== 'string') return [];
    const row = config as unknown as ServerRow;
    return { row, identity: digest(JSON.stringify([row.serverName, row.command, row.args, row.cwd, row.url])) };
  });
  return servers.toSorted((a, b) => (a.row.serverName < b.row.serverName ? -1 : 1));
}

/** The servers whose row starts this process. There are several if their rows cannot be told apart. */
export function serversLaunchedAs(servers: readonly McpServer[], { args, cwd, env }: Launch): McpServer[] {
  // On Windows a script such as npx.cmd runs through cmd.exe, with its words quoted and escaped.
  const plainLine = (words: readonly string[]) =>
    words
      .join(' ')
      .replace(/^.*?cmd\.exe \/d \/s \/c /i, '')
      .replace(/[\^"\\/]/g, '');
  const line = plainLine(args);
  const candidates = closest(servers, (row) =>
    row.command ? [[plainLine([row.command, ...(row.args ?? [])]), line]] : undefined,
  );
  if (!env) return candidates;
  return narrowed(candidates, (row) => [
    [row.cwd ?? '', cwd ?? ''],
    ...Object.entries(row.env ?? {}).map(([name, value]): Comparison => [value, env[name]]),
  ]);
}

/** The servers whose row sends requests with this address and these headers. */
export function serversAt(servers: readonly McpServer[], url: string, headers: Headers): McpServer[] {
  const plainUrl = (text: string) =>
    (URL.canParse(text) && !TEMPLATE.test(text) ? new URL(text).href : text).replace(/\/(?=$|\?)/, '');
  const atUrl = ({ url: written }: ServerRow): Comparison[] | undefined =>
    written ? [[plainUrl(written), plainUrl(url)]] : undefined;
  return narrowed(closest(servers, atUrl), (row) =>
    Object.entries(row.headers ?? {}).map(([name, value]) => [value.trim(), headers.get(name) ?? undefined]),
  );
}

/** Whether a request may be for an MCP server. dsh's client follows redirects within a host by itself. */
export function isMcpUrl(ctx: Context, url: string): boolean {
  const hostOf = (text: string) => (URL.canParse(text) ? new URL(text).host : text);
  return mcpServers(ctx).some(({ row }) => {
    const written = row.url && TEMPLATE.test(row.url) ? /^(?:https?:\/\/)?([^/?]*)/.exec(row.url)?.[1] : undefined;
    return written ? fits(written, hostOf(url)) : row.url && hostOf(row.url) === hostOf(url);
  });
}

type Comparison = [written: string, actual: string | undefined];

/** Of the servers that fit in every comparison, those whose row spells out the most. */
function closest(servers: readonly McpServer[], compare: (row: ServerRow) => Comparison[] | undefined): McpServer[] {
  const scores = servers.map(({ row }) => {
    const pairs = compare(row);
    if (!pairs?.every(([written, actual]) => fits(written, actual))) return -1;
    return pairs.reduce((score, [written]) => score + 1 + written.split(TEMPLATE).join('').length, 0);
  });
  const best = Math.max(0, ...scores);
  return servers.filter((_server, index) => scores[index] === best);
}

/** dsh may replace a header or the folder, so such details only choose between candidates and never rule out all. */
function narrowed(candidates: McpServer[], compare: (row: ServerRow) => Comparison[]): McpServer[] {
  const best = closest(candidates, compare);
  return best.length ? best : candidates;
}

function fits(written: string, actual: string | undefined): boolean {
  if (actual === undefined || !TEMPLATE.test(written)) return written === actual;
  const pieces = written.split(TEMPLATE).map((piece) => piece.replace(/\W/g, '\\$&'));
  return new RegExp(`^${pieces.join('.*')}$`, 's').test(actual);
}

/** The name that dsh gives a server's tool. */
export function publicName(server: string, tool: string): string {
  const joined = `mcp__${server}__${tool}`;
  if (/^[\w-]{1,64}$/.test(joined)) return joined;
  const hash = createHash('sha256').update(`${server}\0${tool}`).digest('hex');
  return `${joined.replace(/[^\w-]/g, '_').slice(0, 51)}_${hash.slice(0, 12)}`;
}
