/** `scan`: shows what each MCP server was heard to declare, and what could be trusted. It contacts no server. */
import { counted, type Say } from '../../rules/language.ts';
import { isProposed, type Objection, type Verdict } from '../../rules/proposal.ts';
import { lapsesIn, type ServerStanding, type ToolStanding } from '../runtime/standing.ts';
import { closedRow, listing, wrap } from './text.ts';

/** Who is told, and `prefix`, how they run our commands. */
export interface Reader {
  say: Say;
  prefix: string;
}

export function scanReport(servers: readonly ServerStanding[], reader: Reader): string {
  const { say, prefix } = reader;
  if (!servers.length) return say('This profile has no MCP server.', '此配置没有 MCP 服务器。');
  const tools = servers.flatMap((server) => server.tools);
  const proposed = tools.filter(({ verdict }) => isProposed(verdict)).length;
  const summary = say(
    `${counted(servers.length, 'MCP server')}: ${counted(proposed, 'tool')} proposed as read-only`,
    `${servers.length} 个 MCP 服务器：建议信任 ${proposed} 个只读工具`,
  );
  const [waiting, ...alsoWaiting] = servers.filter((server) => server.tools.some(awaitsTrust));
  const command = waiting && `${prefix} trust ${alsoWaiting.length ? '--all' : waiting.name}`;
  const next = command && say(`next: ${command}`, `下一步：${command}`);
  return [closedRow(summary, next), ...servers.flatMap((server) => serverLines(server, reader))].join('\n');
}

export function awaitsTrust({ verdict, grant, untrusted }: ToolStanding): boolean {
  return isProposed(verdict) && !grant && !untrusted;
}

/** Shows the tools that `likely` would accept, and then that word. */
export function likelyLines({ name, tools }: ServerStanding, { say, prefix }: Reader): string[] {
  const likely = tools.filter(
    ({ verdict, grant, untrusted }) => verdict === 'likely' && !grant && untrusted !== 'tool',
  );
  if (!likely.length) return [];
  const command = `${prefix} trust ${name} likely`;
  return [
    ...listing(say('no hint, but named like reads:', '没有只读声明，但名称像读操作：'), likely),
    say(`  if they all only read: ${command}`, `  若它们确实只读：${command}`),
  ];
}

function serverLines(server: ServerStanding, reader: Reader): string[] {
  const { say, prefix } = reader;
  const { name, tools } = server;
  const judged = (wanted: Verdict) => tools.filter(({ verdict }) => verdict === wanted);
  const proposed = tools.filter(({ verdict }) => isProposed(verdict));
  const trusted = tools.filter(({ grant }) => grant);
  const objections: Record<Objection, string> = {
    write: say('left out, the name suggests a write:', '未列入，名称像写操作：'),
    order: say('left out, its result depends on when it runs:', '未列入，结果取决于运行时机：'),
    browser: say('left out, the server drives a browser:', '未列入，该服务器操控浏览器：'),
    thoughts: say('left out, the server keeps a train of thought:', '未列入，该服务器保存思考过程：'),
  };
  const accept = `${prefix} trust ${name}`;
  return [
    ...wrap(heading(server, proposed.length, trusted.length, reader)),
    ...listing(say('proposed, declared and named as reads:', '建议信任，声明和名称都是只读：'), judged('declared')),
    ...listing(say('proposed, declared only:', '建议信任，仅有只读声明：'), judged('hinted')),
    ...(proposed.some(({ grant, untrusted }) => !grant && untrusted !== 'tool')
      ? [say(`  to accept: ${accept}`, `  接受：${accept}`)]
      : []),
    ...Object.entries(objections).flatMap(([objection, label]) => listing(label, judged(objection as Objection))),
    ...likelyLines(server, reader),
    ...listing(
      say('trusted, though not proposed:', '未建议但已信任：'),
      trusted.filter(({ verdict }) => !isProposed(verdict)),
    ),
    ...listing(
      say('untrusted, so they run alone:', '已取消信任，单独运行：'),
      tools.filter(
        ({ verdict, untrusted, grant }) => !grant && (untrusted === 'tool' || (untrusted && isProposed(verdict))),
      ),
    ),
    ...lapsesIn([server], say).flatMap(({ line }) => wrap(`  ${line}`)),
  ];
}

function heading({ name, tools, isHeard }: ServerStanding, proposed: number, trusted: number, reader: Reader): string {
  const { say, prefix } = reader;
  if (isHeard && tools.length) {
    return say(
      `${name}: ${proposed} of ${counted(tools.length, 'tool')} proposed as read-only, ${trusted} trusted`,
      `${name}：${tools.length} 个工具中建议信任 ${proposed} 个，已信任 ${trusted} 个`,
    );
  }
  if (!tools.length) {
    const heard = isHeard ? '' : say('nothing was heard, and ', '未收到任何信息，');
    return say(
      `${name}: ${heard}dsh has no tools from it. Is it running?`,
      `${name}：${heard}dsh 没有它的工具。它在运行吗？`,
    );
  }
  const command = `${prefix} trust ${name} TOOL...`;
  return say(
    `${name}: nothing was heard of its ${counted(tools.length, 'tool')}, ${trusted} trusted. If it started before the plugin, restart dsh. Or name its reads: ${command}`,
    `${name}：未收到其 ${tools.length} 个工具的声明，已信任 ${trusted} 个。 若它先于插件启动，请重启 dsh。 也可以指定只读工具：${command}`,
  );
}
