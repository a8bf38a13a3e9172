/** The file of what MCP servers were last heard to declare, for when the plugin starts after they do. */
import { isRecord } from '../rules/values.ts';
import { type Format, statePath } from './files.ts';

const MAX_SERVERS = 100;
const MAX_TOOLS = 20_000;

export interface HeardTool {
  /** The server's own name for it. */
  name: string;
  readOnly?: boolean;
  /** A hash of the description and parameters that came with the hint. */
  definition?: string;
}

export interface HeardServer {
  identity: string;
  tools: HeardTool[];
}

export const HINTS_FORMAT: Format<HeardServer[]> = {
  version: 1,
  isValid: (data): data is HeardServer[] =>
    Array.isArray(data) &&
    data.every(
      (server) =>
        isRecord(server) && Array.isArray(server.tools) && server.tools.every((tool) => typeof tool?.name === 'string'),
    ),
};

export const hintsPath = () => statePath('hints.json');

/** The new lists, then as many of the stored ones as the bounds allow. */
export function withLists(stored: readonly HeardServer[], heard: readonly HeardServer[]): HeardServer[] {
  const others = stored.filter(({ identity }) => !heard.some((server) => server.identity === identity));
  let room = MAX_TOOLS;
  return [...heard, ...others].slice(0, MAX_SERVERS).filter(({ tools }) => {
    if (tools.length > room) return false;
    room -= tools.length;
    return true;
  });
}
