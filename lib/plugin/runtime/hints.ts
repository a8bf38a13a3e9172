/** What each MCP server declares about its tools: heard on dsh's own connection, or remembered from last time. */
import type { McpTool } from '../../../mod.ts';
import { memoized } from '../../rules/memo.ts';
import { canonicalJson } from '../../rules/values.ts';
import { type HeardTool, HINTS_FORMAT, hintsPath, withLists } from '../../state/hints.ts';
import { digest, optionalFiles } from '../../state/optional-files.ts';
import { hearToolLists } from '../host/mcp-lists.ts';
import { type McpServer, mcpServers, publicName } from '../host/mcp-servers.ts';
import type { Wire } from '../host/wire.ts';
import { type Feature, warn } from './feature.ts';

/** MCP allows a tool's name 128 characters. */
const MAX_NAME_LENGTH = 256;
/** Servers start together, and one save serves them all. */
const SAVE_DELAY_MS = 250;

/** A server's tools by their names in dsh. Undefined if its list was never heard. */
export type HintsOf = (server: McpServer) => ReadonlyMap<string, HeardTool> | undefined;

export function installHints(feature: Feature, wire: Wire, onChange: () => void): HintsOf {
  const file = optionalFiles((line) => warn(feature.ctx, line), HINTS_FORMAT);
  const heard = new Map<string, HeardTool[]>();
  const unsaved = new Set<string>();
  const indexes = new WeakMap<HeardTool[], Map<string, HeardTool>>();
  let remembered: Map<string, HeardTool[]> | undefined;
  let saveTimer: NodeJS.Timeout | undefined;

  const readFile = () => new Map(file.read(hintsPath())?.map(({ identity, tools }) => [identity, tools]));

  const save = () => {
    clearTimeout(saveTimer);
    if (!unsaved.size) return;
    const stored = readFile();
    const changed = [...unsaved]
      .map((identity) => ({ identity, tools: heard.get(identity) ?? [] }))
      .filter(({ identity, tools }) => JSON.stringify(tools) !== JSON.stringify(stored.get(identity)));
    unsaved.clear();
    if (changed.length) file.update(hintsPath(), (servers = []) => withLists(servers, changed));
  };

  const onList = (sources: McpServer[], list: McpTool[]) => {
    const tools = list.filter(({ name }) => name.length <= MAX_NAME_LENGTH).map(hintOf);
    const running = mcpServers(feature.ctx);
    for (const { identity } of sources) {
      const isCertain = sources.length === 1 && running.filter((server) => server.identity === identity).length < 2;
      heard.set(identity, isCertain ? tools : agreed(heard.get(identity) ?? [], tools));
      unsaved.add(identity);
    }
    onChange();
    clearTimeout(saveTimer);
    saveTimer = setTimeout(save, SAVE_DELAY_MS).unref();
  };

  feature.onStop(hearToolLists(feature.ctx, wire, feature.guard, onList));
  feature.onStop(save);

  return ({ identity, row }) => {
    if (!heard.has(identity)) remembered ??= readFile();
    const tools = heard.get(identity) ?? remembered?.get(identity);
    if (!tools) return undefined;
    const index = indexes.get(tools) ?? new Map(tools.map((tool) => [publicName(row.serverName, tool.name), tool]));
    indexes.set(tools, index);
    return index;
  };
}

export function fingerprintOf(description: string | undefined, parameters: unknown): string {
  return digestOfJson(JSON.stringify([description ?? '', parameters]));
}

/** dsh gives each session its own copy of every definition, and sorting keys is the slow part. */
const digestOfJson = memoized((json) => digest(canonicalJson(JSON.parse(json))));

function hintOf({ name, description, inputSchema, annotations }: McpTool): HeardTool {
  // Some libraries set `destructiveHint` on every tool, and MCP says that it means nothing beside `readOnlyHint`.
  if (annotations?.readOnlyHint === true) {
    return { name, readOnly: true, definition: fingerprintOf(description, inputSchema) };
  }
  return annotations?.readOnlyHint === false || annotations?.destructiveHint ? { name, readOnly: false } : { name };
}

/** Rows that differ only in a secret cannot be told apart, so a hint counts only while all their lists agree on it. */
function agreed(earlier: readonly HeardTool[], later: readonly HeardTool[]): HeardTool[] {
  const tools = new Map(earlier.map((tool) => [tool.name, tool]));
  for (const tool of later) {
    const other = tools.get(tool.name) ?? tool;
    tools.set(tool.name, other.readOnly === tool.readOnly ? tool : { name: tool.name, readOnly: false });
  }
  return [...tools.values()];
}
