/** What `trust` answers. A warning comes first, so that it shows in the closed row. */
import { counted } from '../../rules/language.ts';
import { mayWrite, type ServerStanding, type ToolStanding } from '../runtime/standing.ts';
import { likelyLines, type Reader } from './scan.ts';
import { closedRow, listing, wrap } from './text.ts';

/** What `trust` does with one server. */
export interface Acceptance {
  server: ServerStanding;
  isByName: boolean;
  accepted: ToolStanding[];
  /** Left out because the last scan showed them otherwise, or not at all. */
  unseen: ToolStanding[];
  /** Lapsed, and not proposed again. */
  dropped: ToolStanding[];
}

export function describeTrust(acceptances: Acceptance[], guess: boolean, reader: Reader): string {
  const { say, prefix } = reader;
  const accepted = acceptances.flatMap((acceptance) => acceptance.accepted);
  const names = acceptances.flatMap(({ server, accepted: tools }) => (tools.length ? server.name : []));
  const writers = accepted.filter(mayWrite).map((tool) => tool.shortName);
  const guesses = guess ? say('guesses allowed', '允许猜测') : say('no guesses', '不猜测');
  const summary = accepted.length
    ? say(
        `Trusted ${counted(accepted.length, 'tool')} of ${names.join(', ')} as read-only, ${guesses}.`,
        `已信任 ${names.join('、')} 的 ${accepted.length} 个只读工具，${guesses}。`,
      )
    : say('No tool is proposed', '没有建议信任的工具');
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
      ...listing(
        say('still untrusted, until you name them:', '仍不信任，需指定名称才会恢复：'),
        rest.tools.filter(({ untrusted }) => untrusted === 'tool'),
      ),
      ...likelyLines(rest, reader),
      ...(tools.length ? [] : [say(`  to name those that only read: ${byName}`, `  指定只读工具：${byName}`)]),
    ];
  });
  const withLikely = acceptances.find(({ server }) => !accepted.length && likelyLines(server, reader).length);
  const next = withLikely && `${prefix} trust ${withLikely.server.name} likely`;
  const targets = acceptances.flatMap(({ server, isByName, accepted: tools }) =>
    tools.length ? [server.name, ...(isByName ? tools.map(({ shortName }) => shortName) : [])] : [],
  );
  const untrust = `${prefix} untrust ${targets.join(' ')}`;
  const [first = '', ...others] = notices;
  return [
    closedRow(first, next && say(`if those below only read: ${next}`, `若下列工具确实只读：${next}`)),
    ...others.flatMap(wrap),
    ...details,
    ...(names.length ? [say(`To make them run alone: ${untrust}`, `让它们单独运行：${untrust}`)] : []),
  ].join('\n');
}
