/** Says where each MCP tool stands: what its server declares, what its name suggests, and what the user chose. */
import { describeLapse, type Grant, type GrantStanding, type Lapse, standingOf } from '../../rules/grants.ts';
import type { Say } from '../../rules/language.ts';
import { signOf } from '../../rules/lookup-names.ts';
import { objectionToServer, type Verdict, verdictOn } from '../../rules/proposal.ts';
import { messageOf } from '../../rules/values.ts';
import { updateGrants } from '../../state/grants.ts';
import { type McpServer, mcpServers } from '../host/mcp-servers.ts';
import type { Agent, ToolSchema } from '../host/types.ts';
import type { Wire } from '../host/wire.ts';
import type { Catalog } from './catalog.ts';
import { followChoices, type LiveChoices } from './choices.ts';
import { debug, type Feature, warn } from './feature.ts';
import { fingerprintOf, type HintsOf, installHints } from './hints.ts';

export interface ToolStanding extends GrantStanding {
  /** The name in dsh. */
  name: string;
  /** That name without its server's prefix. It is safe to print, whatever the server sent. */
  shortName: string;
  fingerprint(): string;
  /** The server's hint for this very definition. */
  readOnly: boolean | undefined;
  verdict: Verdict;
  isUntrusted: boolean;
}

export interface ServerStanding {
  name: string;
  identity: string;
  isHeard: boolean;
  tools: ToolStanding[];
}

export interface Trust {
  grantFor(agent: Agent, name: string): Grant | undefined;
  /** Its server declares it read-only, its name reads like a lookup, and the user has not untrusted it. */
  isDeclaredRead(agent: Agent, name: string): boolean;
  allowsGuesses(): boolean;
  /** Each running server, with those of `tools` that are its own. */
  survey(tools: readonly ToolSchema[]): ServerStanding[];
  /** Reads the files again if they have changed. */
  refresh(): void;
}

export const NO_TRUST: Trust = {
  grantFor: () => undefined,
  isDeclaredRead: () => false,
  allowsGuesses: () => false,
  survey: () => [],
  refresh() {},
};

const indexes = new WeakMap<readonly ToolSchema[], Map<string, ToolSchema>>();
const fingerprints = new WeakMap<ToolSchema, string>();

export function installTrust(feature: Feature, shared: { catalog: Catalog; wire: Wire; say: Say }): Trust {
  const { ctx } = feature;
  const { catalog, wire, say } = shared;
  const report = (line: string) => warn(ctx, line);
  // A restarted or replaced server registers new definition objects, so they are judged afresh.
  let standings = new WeakMap<ToolSchema, ToolStanding>();
  let searchedForLapses = new WeakSet<readonly ToolSchema[]>();
  const forget = () => {
    standings = new WeakMap();
    searchedForLapses = new WeakSet();
  };
  const hintsOf = installHints(feature, wire, forget);
  const currentChoices = followChoices(report);
  let choices = currentChoices();

  const refresh = () => {
    const before = choices;
    choices = currentChoices();
    if (choices !== before) forget();
  };

  const survey: Trust['survey'] = (tools) =>
    [...toolsByServer(mcpServers(ctx), tools)].map(([name, { rows, members }]) => {
      const judge = judgeFor(rows, members, hintsOf, choices);
      return {
        name,
        identity: rows[0].identity,
        isHeard: rows.every(hintsOf),
        tools: members.map((tool) => {
          const standing = standings.get(tool) ?? judge(tool);
          standings.set(tool, standing);
          return standing;
        }),
      };
    });

  const standingFor = feature.guard((agent: Agent, name: string) => {
    if (!name.startsWith('mcp__')) return undefined;
    // The list also has parked tools, and asking dsh for one definition takes as long as for all.
    const tools = catalog.tools(agent);
    if (!indexes.has(tools)) indexes.set(tools, new Map(tools.map((listed) => [listed.name, listed])));
    const tool = indexes.get(tools)?.get(name) ?? catalog.definition(agent, name);
    return tool && (standings.get(tool) ?? survey([tool]).flatMap((server) => server.tools)[0]);
  });

  const announceLapses = (tools: readonly ToolSchema[]) => {
    if (searchedForLapses.has(tools)) return;
    searchedForLapses.add(tools);
    const isNews = ({ name, lapse }: ToolStanding) =>
      !!lapse && !choices.grants.get(name)?.some(({ announced }) => announced === lapse);
    const servers = survey(tools.filter(({ name }) => choices.grants.has(name)));
    const news = servers.map((server) => ({ ...server, tools: server.tools.filter(isNews) }));
    const lapses = new Map(news.flatMap((server) => server.tools.map(({ name, lapse }) => [name, lapse])));
    if (!lapses.size) return;
    for (const { line } of lapsesIn(news, say)) report(line);
    const marked = (grant: Grant) => ({ ...grant, announced: lapses.get(grant.tool) ?? grant.announced });
    // If the file cannot be written, this process at least does not say it again.
    for (const name of lapses.keys()) {
      for (const grant of choices.grants.get(name) ?? []) Object.assign(grant, marked(grant));
    }
    try {
      updateGrants(report, (grants) => grants.map(marked));
    } catch (error) {
      debug(`could not note that a lapse was announced: ${messageOf(error)}`);
    }
  };

  feature.onSession(['turn/start'], (agent) => {
    refresh();
    if (choices.grants.size) announceLapses(catalog.tools(agent));
  });

  return {
    refresh,
    survey: (tools) => (feature.isActive() ? survey(tools) : []),
    grantFor: (agent, name) => (choices.grants.has(name) ? standingFor(agent, name)?.grant : undefined),
    isDeclaredRead(agent, name) {
      const standing = standingFor(agent, name);
      return standing?.verdict === 'declared' && !standing.isUntrusted;
    },
    allowsGuesses() {
      const allowed = [...choices.grants.values()].flat().filter(({ guess }) => guess);
      const running = allowed.length && feature.isActive() ? mcpServers(ctx) : [];
      return running.some(({ identity }) => allowed.some((grant) => grant.identity === identity));
    },
  };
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
    const fingerprint = () => {
      if (!fingerprints.has(tool)) fingerprints.set(tool, fingerprintOf(tool.description, tool.parameters));
      return fingerprints.get(tool) as string;
    };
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
      isUntrusted: choices.isUntrusted(serverName, name),
      ...(grants && standingOf(grants, { identities, definition: fingerprint(), isUndeclared })),
    };
  };
}
