/** Answers which MCP tools may overlap, start early or be guessed, and announces a grant that has lapsed. */
import type { Grant } from '../../rules/grants.ts';
import type { Say } from '../../rules/language.ts';
import { messageOf } from '../../rules/values.ts';
import { updateGrants } from '../../state/grants.ts';
import { mcpServers } from '../host/mcp-servers.ts';
import type { Agent, ToolSchema } from '../host/types.ts';
import type { Wire } from '../host/wire.ts';
import type { Catalog } from './catalog.ts';
import { followChoices } from './choices.ts';
import { debug, type Feature, warn } from './feature.ts';
import { installHints } from './hints.ts';
import { lapsesIn, type ServerStanding, surveyServers, type ToolStanding } from './standing.ts';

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

  const survey: Trust['survey'] = (tools) => surveyServers(mcpServers(ctx), tools, { hintsOf, choices, standings });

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
      return standing?.verdict === 'declared' && !standing.untrusted;
    },
    allowsGuesses() {
      const allowed = [...choices.grants.values()].flat().filter(({ guess }) => guess);
      const running = allowed.length && feature.isActive() ? mcpServers(ctx) : [];
      return running.some(({ identity }) => allowed.some((grant) => grant.identity === identity));
    },
  };
}
