/** `scan`, `trust` and `untrust`: asks MCP servers what is read-only, and records what the user accepts. */
import type { McpTool } from '../../../mod.ts';
import { propose } from '../../rules/proposal.ts';
import { nearestNames } from '../../rules/suggest.ts';
import { messageOf } from '../../rules/values.ts';
import { type Grant, readGrants, writeGrants } from '../../state/grants.ts';
import { askForTools, type McpServer, mcpServers, publicName } from '../host/mcp-servers.ts';
import type { Context } from '../host/types.ts';
import { warn } from '../runtime/feature.ts';
import { fingerprintOf } from '../runtime/trust.ts';

const GUESS_NOTICE = 'A guess sends values from the conversation to this server before the model asks for them.';

/** Each resolves to text for the user, and rejects with a message for the user. */
export type ScanCommands = Record<'scan' | 'trust' | 'untrust', (words: string[]) => Promise<string>>;

/** `prefix` is how the user runs us, for the hints. */
export function createScanCommands(ctx: Context, prefix: string): ScanCommands {
  // `trust` accepts the list that the user was shown, not a newer one.
  const lastSeen = new Map<string, McpTool[]>();
  const stopped = new AbortController();
  ctx.effect(() => () => stopped.abort());
  const storedGrants = () => readGrants((line) => warn(ctx, line));

  const serverNamed = (name: string | undefined, usage: string): McpServer => {
    if (!name) throw new Error(`Name a server: ${prefix} ${usage}`);
    const servers = mcpServers(ctx);
    const server = servers.find(({ row }) => row.serverName === name);
    const names = servers.map(({ row }) => row.serverName);
    if (!server) throw new Error(`Unknown MCP server "${name}". Nearest: ${nearestNames(name, names)}.`);
    return server;
  };

  const listOf = async (server: McpServer) => {
    const tools = await askForTools(server.row, stopped.signal);
    lastSeen.set(server.identity, tools);
    return tools;
  };

  const scanOne = async (server: McpServer) => {
    const { serverName } = server.row;
    const tools = await listOf(server);
    const current = new Map(tools.map((tool) => [publicName(serverName, tool.name), grantOf(server, tool, false)]));
    const hasLapsed = (grant: Grant) => {
      const now = current.get(grant.tool);
      return (
        grant.identity === server.identity && (now?.definition !== grant.definition || (grant.hinted && !now.hinted))
      );
    };
    const grants = storedGrants();
    const lapsed = grants.filter(hasLapsed);
    if (lapsed.length) writeGrants(grants.filter((grant) => !hasLapsed(grant)));
    const trusted = grants.flatMap((grant) =>
      grant.identity === server.identity && !hasLapsed(grant) ? grant.tool : [],
    );
    const { proposed, withheld, candidates } = propose(tools);
    const trustedByName = tools.filter(
      (tool) => trusted.includes(publicName(serverName, tool.name)) && !proposed.includes(tool),
    );
    const reasons = [...new Set(withheld.map(({ reason }) => reason))];
    const lines = [
      `${serverName}: ${proposed.length} of ${tools.length} tools proposed as read-only, ${trusted.length} trusted`,
      ...wrap('proposed:', shortNames(serverName, proposed)),
      ...(proposed.length ? [`  to accept: ${prefix} trust ${serverName}`] : []),
      ...reasons.flatMap((reason) =>
        wrap(
          `left out, ${reason}:`,
          shortNames(
            serverName,
            withheld.flatMap((entry) => (entry.reason === reason ? entry.tool : [])),
          ),
        ),
      ),
      ...wrap('not declared, but named like reads:', shortNames(serverName, candidates)),
      ...(candidates.length ? [`  to accept those that only read: ${prefix} trust ${serverName} TOOL...`] : []),
      ...wrap('trusted by name:', shortNames(serverName, trustedByName)),
      ...wrap('changed, so no longer trusted:', lapsed.map((grant) => grant.tool).join(' ')),
    ];
    return { proposed: proposed.length, lines };
  };

  return {
    async scan(words) {
      const servers = words.length ? words.map((name) => serverNamed(name, 'scan')) : mcpServers(ctx);
      if (!servers.length) return 'This profile has no MCP server to scan.';
      const reports = await Promise.all(
        servers.map((server) =>
          scanOne(server).catch((error) => ({
            proposed: 0,
            lines: [`${server.row.serverName}: could not be scanned: ${messageOf(error)}`],
          })),
        ),
      );
      const proposed = reports.reduce((count, report) => count + report.proposed, 0);
      const headline = `Scanned ${servers.length} MCP server${servers.length > 1 ? 's' : ''}: ${proposed} tools proposed as read-only. No tool was called.`;
      return [headline, ...reports.flatMap((report) => report.lines)].join('\n');
    },

    async trust([name, ...words]) {
      const server = serverNamed(name, 'trust SERVER [TOOL...] [guess]');
      const { serverName } = server.row;
      const tools = lastSeen.get(server.identity) ?? (await listOf(server));
      const guess = words.includes('guess');
      const named = words
        .filter((word) => word !== 'guess')
        .map((word) => {
          const spellings = (tool: McpTool) => [
            tool.name,
            shortName(serverName, tool),
            publicName(serverName, tool.name),
          ];
          const tool = tools.find((candidate) => spellings(candidate).includes(word));
          const names = tools.map((candidate) => shortName(serverName, candidate));
          if (!tool) throw new Error(`${serverName} has no tool "${word}". Nearest: ${nearestNames(word, names)}.`);
          return tool;
        });
      const accepted = named.length ? [...new Set(named)] : propose(tools).proposed;
      if (!accepted.length) {
        throw new Error(
          `No tool of ${serverName} is proposed. Name those that only read: ${prefix} trust ${serverName} TOOL...`,
        );
      }
      const added = accepted.map((tool) => grantOf(server, tool, guess));
      const isReplaced = (grant: Grant) =>
        grant.identity === server.identity && added.some(({ tool }) => tool === grant.tool);
      writeGrants([...storedGrants().filter((grant) => !isReplaced(grant)), ...added]);
      const declaredWriters = accepted.filter((tool) => tool.annotations?.readOnlyHint === false);
      return [
        ...(guess ? [GUESS_NOTICE] : []),
        `Trusted ${added.length} of ${serverName}'s tools as read-only, guesses ${guess ? 'allowed' : 'not allowed'}. To undo: ${prefix} untrust ${serverName}`,
        ...wrap('trusted:', shortNames(serverName, accepted)),
        ...wrap('warning, the server says that these write:', shortNames(serverName, declaredWriters)),
      ].join('\n');
    },

    async untrust([name, ...words]) {
      const grants = storedGrants();
      // Grants outlive their server's row, so the name need not be running.
      const isKnown = name !== undefined && grants.some((grant) => grant.server === name);
      const server = isKnown ? name : serverNamed(name, 'untrust SERVER [TOOL...]').row.serverName;
      const own = grants.filter((grant) => grant.server === server);
      const named = words.flatMap((word) => {
        const matches = own.filter(({ tool }) => [word, publicName(server, word)].includes(tool));
        if (!matches.length) throw new Error(`"${word}" is not a trusted tool of ${server}.`);
        return matches;
      });
      const removed = new Set(words.length ? named : own);
      writeGrants(grants.filter((grant) => !removed.has(grant)));
      return `No longer trusting ${removed.size} of ${server}'s tools.`;
    },
  };
}

function grantOf({ row, identity }: McpServer, tool: McpTool, guess: boolean): Grant {
  return {
    server: row.serverName,
    identity,
    tool: publicName(row.serverName, tool.name),
    definition: fingerprintOf(tool.description, tool.inputSchema),
    hinted: tool.annotations?.readOnlyHint === true,
    guess,
  };
}

/** dsh's spelling, which is safe to print whatever the server sent. */
function shortName(server: string, tool: McpTool): string {
  return publicName(server, tool.name).slice(`mcp__${server}__`.length);
}

function shortNames(server: string, tools: McpTool[]): string {
  return tools.map((tool) => shortName(server, tool)).join(' ');
}

/** Indented lines that fit the web UI's box. None if there are no names. */
function wrap(label: string, names: string): string[] {
  const lines = names ? (`${label} ${names}`.match(/\S.{0,90}(?= |$)|\S+/g) ?? []) : [];
  return lines.map((line, index) => (index ? '    ' : '  ') + line);
}
