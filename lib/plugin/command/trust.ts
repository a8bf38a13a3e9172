/** `scan`, `trust` and `untrust`, in the chat and on the command line: they record what the user accepts. */
import type { Grant } from '../../rules/grants.ts';
import { shortName } from '../../rules/names.ts';
import { isProposed } from '../../rules/proposal.ts';
import { readGrants, type Untrusted, updateChoices } from '../../state/grants.ts';
import type { Context, ToolSchema } from '../host/types.ts';
import { warn } from '../runtime/feature.ts';
import type { ServerStanding, ToolStanding } from '../runtime/standing.ts';
import type { Trust } from '../runtime/trust.ts';
import { type Reader, scanReport } from './scan.ts';
import { type Acceptance, describeTrust } from './trust-answer.ts';
import { serverNamed, targetsOf } from './trust-targets.ts';

const TRUST_USAGE = 'trust SERVER... [TOOL...] [likely] [guess]';
const UNTRUST_USAGE = 'untrust SERVER... [TOOL...]';

/** Each returns text for the user, or throws a message for the user. `tools` are those that dsh has now. */
export type TrustCommands = Record<
  'scan' | 'trust' | 'untrust',
  (words: string[], tools: readonly ToolSchema[]) => string
>;

export function createTrustCommands(ctx: Context, trust: Trust, reader: Reader): TrustCommands {
  const { say, prefix } = reader;
  const report = (line: string) => warn(ctx, line);
  // After a scan, `trust` accepts the list that the user was shown, not a newer one.
  const lastShown = new Map<string, Set<string>>();
  const keyOf = (tool: ToolStanding) => `${tool.name} ${tool.verdict} ${tool.fingerprint()}`;
  const show = ({ name, tools }: ServerStanding) => lastShown.set(name, new Set(tools.map(keyOf)));
  const survey = (tools: readonly ToolSchema[]) => {
    trust.refresh();
    return trust.survey(tools);
  };
  const needsServer = (usage: string) =>
    new Error(say(`Name a server, or --all: ${prefix} ${usage}`, `请指定服务器或 --all：${prefix} ${usage}`));

  const acceptanceOf = (server: ServerStanding, named: ToolStanding[], takesLikely: boolean): Acceptance => {
    if (named.length) return { server, isByName: true, accepted: named, unseen: [], dropped: [] };
    // The user may know that a tool writes, so one that was untrusted by name comes back only by name.
    const wanted = server.tools.filter(
      ({ verdict, grant, untrusted }) =>
        untrusted !== 'tool' && (isProposed(verdict) || (verdict === 'likely' && (takesLikely || grant))),
    );
    const wasShown = (tool: ToolStanding) => lastShown.get(server.name)?.has(keyOf(tool)) ?? true;
    return {
      server,
      isByName: false,
      accepted: wanted.filter(wasShown),
      unseen: wanted.filter((tool) => !wasShown(tool)),
      dropped: server.tools.filter((tool) => tool.lapse && !tool.grant && !wanted.includes(tool)),
    };
  };

  return {
    scan(words, tools) {
      const all = survey(tools);
      const names = words.filter((word) => word !== '--all');
      const servers = names.length ? names.map((name) => serverNamed(name, all, say)) : all;
      servers.forEach(show);
      return scanReport([...new Set(servers)], reader);
    },

    trust(words, tools) {
      const servers = survey(tools);
      const isOption = (word: string, index: number) =>
        /^(--)?(guess|likely)$/i.test(word) && (index > 0 || !servers.some(({ name }) => name === word));
      const options = words.filter(isOption).join().toLowerCase();
      const guess = options.includes('guess');
      const names = words.filter((word, index) => !isOption(word, index));
      if (!names.length) throw needsServer(TRUST_USAGE);
      const targets = targetsOf(names, servers, say);
      if (!targets.length) throw new Error(scanReport([], reader));
      const acceptances = targets.map(({ server, named }) => acceptanceOf(server, named, options.includes('likely')));
      const changes = acceptances.filter(({ accepted, dropped }) => accepted.length || dropped.length);
      if (changes.length) record(changes, guess, report);
      for (const { server } of acceptances) lastShown.delete(server.name);
      trust.refresh();
      const answer = describeTrust(acceptances, guess, reader);
      if (!changes.length) throw new Error(answer);
      return answer;
    },

    untrust(words, tools) {
      if (!words.length) throw needsServer(UNTRUST_USAGE);
      const running = survey(tools);
      const targets = targetsOf(words, withStoredGrants(running, readGrants(report)), say);
      if (!targets.length) throw new Error(scanReport([], reader));
      const entries = targets.flatMap(({ server, named }): Untrusted[] =>
        named.length ? named.map(({ name }) => ({ server: server.name, tool: name })) : [{ server: server.name }],
      );
      const isCovered = ({ server, tool }: Untrusted) =>
        entries.some((entry) => entry.server === server && (!entry.tool || entry.tool === tool));
      updateChoices(report, ({ grants, untrusted }) => ({
        grants: grants.filter((grant) => !isCovered(grant)),
        untrusted: [...untrusted.filter((entry) => !isCovered(entry)), ...entries],
      }));
      trust.refresh();
      const what = entries.map(({ server, tool }) => (tool ? `${server}/${shortName(tool)}` : server)).join(', ');
      const undo = `${prefix} trust ${words.join(' ')}`;
      return [
        say(`No longer trusting ${what}.`, `已取消信任 ${what}。`),
        say(
          'These tools now run alone, unless the config lists them under readOnly.',
          '这些工具现在单独运行，配置的 readOnly 中列出的除外。',
        ),
        say(`To trust them again: ${undo}`, `重新信任：${undo}`),
      ].join('\n');
    },
  };
}

function record(acceptances: Acceptance[], guess: boolean, report: (line: string) => void): void {
  const added = acceptances.flatMap(({ server, accepted, isByName }) =>
    accepted.map(
      (tool): Grant => ({
        server: server.name,
        identity: server.identity,
        tool: tool.name,
        definition: tool.fingerprint(),
        hinted: tool.readOnly === true,
        guess,
        named: isByName,
      }),
    ),
  );
  const byTool = new Map(added.map((grant) => [grant.tool, grant]));
  const dropped = new Set(acceptances.flatMap((acceptance) => acceptance.dropped.map(({ name }) => name)));
  const wholeServers = acceptances.flatMap(({ server, isByName }) => (isByName ? [] : server.name));
  // A grant for another command line may be another profile's, so it stays unless it has lapsed or says nothing more.
  const isReplaced = (old: Grant) => {
    const fresh = byTool.get(old.tool);
    if (!fresh) return dropped.has(old.tool);
    return old.identity === fresh.identity || (old.definition === fresh.definition ? !old.guess : !!old.announced);
  };
  updateChoices(report, ({ grants, untrusted }) => ({
    grants: [...grants.filter((grant) => !isReplaced(grant)), ...added],
    untrusted: untrusted.filter(({ server, tool }) => (tool ? !byTool.has(tool) : !wholeServers.includes(server))),
  }));
}

/** Grants outlive their server's row and their tool, and the user can still take them back. */
function withStoredGrants(running: readonly ServerStanding[], grants: readonly Grant[]) {
  const names = new Set([...running.map(({ name }) => name), ...grants.map(({ server }) => server)]);
  return [...names].map((name) => ({
    name,
    tools: [
      ...(running.find((server) => server.name === name)?.tools ?? []),
      ...grants.flatMap(({ server, tool }) => (server === name ? { name: tool, shortName: shortName(tool) } : [])),
    ],
  }));
}
