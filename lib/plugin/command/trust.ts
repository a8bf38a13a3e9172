/** `scan`, `trust` and `untrust`, in the chat and on the command line: they record what the user accepts. */
import type { Grant } from '../../rules/grants.ts';
import { counted } from '../../rules/language.ts';
import { signOf } from '../../rules/lookup-names.ts';
import { shortName } from '../../rules/names.ts';
import { isProposed } from '../../rules/proposal.ts';
import { readGrants, type Untrusted, updateChoices } from '../../state/grants.ts';
import type { Context, ToolSchema } from '../host/types.ts';
import { warn } from '../runtime/feature.ts';
import type { ServerStanding, ToolStanding, Trust } from '../runtime/trust.ts';
import { likelyLines, type Reader, scanReport } from './scan.ts';
import { closedRow, listing, wrap } from './text.ts';
import { serverNamed, targetsOf } from './trust-targets.ts';

export const TRUST_USAGE = 'trust SERVER... [TOOL...] [likely] [guess]';
export const UNTRUST_USAGE = 'untrust SERVER... [TOOL...]';

/** Each returns text for the user, or throws a message for the user. `tools` are those that dsh has now. */
export type TrustCommands = Record<
  'scan' | 'trust' | 'untrust',
  (words: string[], tools: readonly ToolSchema[]) => string
>;

/** What `trust` does with one server. */
interface Acceptance {
  server: ServerStanding;
  isByName: boolean;
  accepted: ToolStanding[];
  /** Left out because the last scan showed them otherwise, or not at all. */
  unseen: ToolStanding[];
  /** Lapsed, and not proposed again. */
  dropped: ToolStanding[];
}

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
    const wanted = server.tools.filter(
      ({ verdict, grant }) => isProposed(verdict) || (verdict === 'likely' && (takesLikely || grant)),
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
      // The first word is always a server, even one that is called `guess`.
      const isOption = (word: string, index: number) => index > 0 && /^(--)?(guess|likely)$/i.test(word);
      const options = words.filter(isOption).join().toLowerCase();
      const guess = options.includes('guess');
      const names = words.filter((word, index) => !isOption(word, index));
      if (!names.length) throw needsServer(TRUST_USAGE);
      const targets = targetsOf(names, survey(tools), say);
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

/** Whether its server or its name says that the tool writes. */
export function mayWrite({ readOnly, shortName: name }: ToolStanding): boolean {
  return readOnly === false || signOf(name) === 'write';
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
    untrusted: untrusted.filter(({ server, tool = '' }) => !wholeServers.includes(server) && !byTool.has(tool)),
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

function describeTrust(acceptances: Acceptance[], guess: boolean, reader: Reader): string {
  const { say, prefix } = reader;
  const accepted = acceptances.flatMap((acceptance) => acceptance.accepted);
  const names = acceptances.flatMap(({ server, accepted: tools }) => (tools.length ? server.name : []));
  const writers = accepted.filter(mayWrite).map((tool) => tool.shortName);
  const guesses = guess ? say('guesses allowed', '允许猜测') : say('no guesses', '不猜测');
  const summary = accepted.length
    ? say(
        `Trusted ${counted(accepted.length, 'tool')} of ${names.join(', ')} as read-only, ${guesses}`,
        `已信任 ${names.join('、')} 的 ${accepted.length} 个只读工具，${guesses}`,
      )
    : say('Nothing was trusted, as no tool is proposed', '没有可建议的工具，未信任任何工具');
  const notices = [
    writers.length &&
      say(`Warning: trusted, but may write: ${writers.join(', ')}`, `警告：已信任但可能写入：${writers.join('、')}`),
    guess &&
      accepted.length &&
      say(
        'A guess sends values from the conversation to the server before the model asks for them.',
        '猜测会在模型提出请求之前，把对话中的值发送给服务器。',
      ),
    summary,
  ].filter((line) => typeof line === 'string');
  const details = acceptances.flatMap(({ server, isByName, accepted: tools, unseen, dropped }) => {
    const { name } = server;
    const rest = { ...server, tools: isByName ? [] : server.tools.filter((tool) => !tools.includes(tool)) };
    const byName = `${prefix} trust ${name} TOOL...`;
    return [
      `${name}:`,
      ...listing(say('trusted:', '已信任：'), tools),
      ...listing(say('not trusted, changed since the scan:', '未信任，扫描后已改变：'), unseen),
      ...listing(say('lapsed and not proposed, so forgotten:', '已失效且不再建议，已移除：'), dropped),
      ...likelyLines(rest, reader),
      ...(tools.length ? [] : [say(`  to name those that only read: ${byName}`, `  指定只读工具：${byName}`)]),
    ];
  });
  const withLikely = acceptances.find(({ server }) => !accepted.length && likelyLines(server, reader).length);
  const next = withLikely && `${prefix} trust ${withLikely.server.name} likely`;
  const undo = `${prefix} untrust ${names.join(' ')}`;
  const [first = '', ...others] = notices;
  return [
    closedRow([first, ...(next ? [say(`see the list, then: ${next}`, `查看列表后：${next}`)] : [])]),
    ...others.flatMap(wrap),
    ...details,
    ...(names.length ? wrap(say(`To undo: ${undo}`, `撤销：${undo}`)) : []),
  ].join('\n');
}
