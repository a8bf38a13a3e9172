/** Says where each MCP tool stands: what its server declares, what its name suggests, and what the user chose. */
import { describeLapse, type GrantStanding, type Lapse, standingOf } from '../../rules/grants.ts';
import type { Say } from '../../rules/language.ts';
import { signOf } from '../../rules/lookup-names.ts';
import { objectionToServer, type Verdict, verdictOn } from '../../rules/proposal.ts';
import type { McpServer } from '../host/mcp-servers.ts';
import type { ToolSchema } from '../host/types.ts';
import type { LiveChoices } from './choices.ts';
import { fingerprintOf, type HintsOf } from './hints.ts';

export interface ToolStanding extends GrantStanding {
  /** The name in dsh. */
  name: string;
  /** That name without its server's prefix. It is safe to print, whatever the server sent. */
  shortName: string;
  fingerprint(): string;
  /** The server's hint for this very definition. */
  readOnly: boolean | undefined;
  verdict: Verdict;
  /** Whether the user untrusted the tool itself, or its whole server. */
  untrusted?: 'tool' | 'server';
}

export interface ServerStanding {
  name: string;
  identity: string;
  isHeard: boolean;
  tools: ToolStanding[];
}

export interface Knowledge {
  hintsOf: HintsOf;
  choices: LiveChoices;
  /** Tools that were judged by these very hints and choices. A survey adds to it. */
  standings: WeakMap<ToolSchema, ToolStanding>;
}

/** Each server, with those of `tools` that are its own. */
export function surveyServers(
  servers: readonly McpServer[],
  tools: readonly ToolSchema[],
  { hintsOf, choices, standings }: Knowledge,
): ServerStanding[] {
  return [...toolsByServer(servers, tools)].map(([name, { rows, members }]) => {
    const judge = judgeFor(rows, members, hintsOf, choices);
    for (const tool of members) if (!standings.has(tool)) standings.set(tool, judge(tool));
    const judged = members.flatMap((tool) => standings.get(tool) ?? []);
    return { name, identity: rows[0].identity, isHeard: rows.every(hintsOf), tools: judged };
  });
}

/** Whether its server or its name says that the tool writes. */
export function mayWrite({ readOnly, shortName }: ToolStanding): boolean {
  return readOnly === false || signOf(shortName) === 'write';
}

export interface LapsedTools {
  server: string;
  lapse: Lapse;
  tools: ToolStanding[];
  line: string;
}

/** One entry for each server and reason. */
export function lapsesIn(servers: readonly ServerStanding[], say: Say): LapsedTools[] {
  return servers.flatMap(({ name: server, tools: all }) =>
    [...new Set(all.flatMap(({ lapse }) => lapse ?? []))].map((lapse) => {
      const tools = all.filter((tool) => tool.lapse === lapse);
      const names = tools.map(({ shortName }) => shortName);
      return { server, lapse, tools, line: describeLapse(say, server, lapse, names) };
    }),
  );
}

type Rows = [McpServer, ...McpServer[]];

/** Newer dsh lets the servers of different agents share a name, so a name may have several rows. */
function toolsByServer(servers: readonly McpServer[], tools: readonly ToolSchema[]) {
  const groups = new Map<string, { rows: Rows; members: ToolSchema[] }>();
  for (const server of servers) {
    const { serverName } = server.row;
    groups.set(serverName, { rows: [server, ...(groups.get(serverName)?.rows ?? [])], members: [] });
  }
  // The longest prefix comes first, in case one server is called `a` and another `a__b`.
  const owners = [...groups].map(([name, { members }]) => ({ prefix: `mcp__${name}__`, members })).reverse();
  for (const tool of tools) owners.find(({ prefix }) => tool.name.startsWith(prefix))?.members.push(tool);
  return groups;
}

function judgeFor(rows: Rows, members: readonly ToolSchema[], hintsOf: HintsOf, choices: LiveChoices) {
  const { serverName } = rows[0].row;
  const identities = rows.map(({ identity }) => identity);
  let lists: ReturnType<HintsOf>[] | undefined;
  let objection: ReturnType<typeof objectionToServer>;
  return (tool: ToolSchema): ToolStanding => {
    if (!lists) {
      lists = rows.map(hintsOf);
      objection = objectionToServer([...(lists[0]?.values() ?? members)].map(({ name }) => name));
    }
    const { name } = tool;
    const shortName = name.slice(`mcp__${serverName}__`.length);
    const fingerprint = () => fingerprintOf(tool.description, tool.parameters);
    const heard = lists.map((list) => list?.get(name));
    const isRead = heard.every((hint) => hint?.readOnly && hint.definition === fingerprint());
    const readOnly = isRead || (heard.some((hint) => hint?.readOnly === false) ? false : undefined);
    const grants = choices.grants.get(name);
    const isUndeclared = heard.some((hint) => hint && !hint.readOnly);
    return {
      name,
      shortName,
      fingerprint,
      readOnly,
      // dsh cuts a long name short, so the server's own spelling is the one to judge.
      verdict: verdictOn(heard[0]?.name ?? shortName, readOnly, objection),
      untrusted: choices.isUntrusted(name) ? 'tool' : choices.isUntrusted(serverName) ? 'server' : undefined,
      ...(grants && standingOf(grants, { identities, definition: fingerprint(), isUndeclared })),
    };
  };
}
