/** What status puts first: anything that is wrong, and the one command that would help. */
import { counted } from '../../rules/language.ts';
import { isProposed } from '../../rules/proposal.ts';
import { SWITCHED_OFF } from '../runtime/feature.ts';
import { type LapsedTools, lapsesIn, mayWrite, type ServerStanding, type ToolStanding } from '../runtime/standing.ts';
import { awaitsTrust, likelyLines, type Reader } from './scan.ts';
import type { Status } from './status-facts.ts';
import { listing, wrap } from './text.ts';

/** More names than this are left to `scan`. */
const NAMES_SHOWN = 30;

export interface Advice {
  /** A few words for the closed row, if something is wrong. */
  problem?: string;
  /** A command, or a few words on what to do. */
  next?: string;
  /** The whole story, for the open box. */
  lines: string[];
}

/** The most urgent first. */
export function adviceOn(status: Status, reader: Reader): Advice[] {
  return [trustedWriters, faults, lapses, waitingReads, likelyReads, unheardServers, idleSettings].flatMap((find) =>
    find(status, reader),
  );
}

const namesOf = (tools: readonly ToolStanding[]) => tools.map(({ shortName }) => shortName).join(' ');

function trustedWriters({ servers, treatmentOf }: Status, { say, prefix }: Reader): Advice[] {
  return servers.flatMap(({ name, tools }) => {
    const writers = tools.filter((tool) => treatmentOf(tool) === 'trusted' && mayWrite(tool));
    const [first] = writers;
    if (!first) return [];
    const next = first.grant
      ? `${prefix} untrust ${name} ${first.shortName}`
      : say('take it off readOnly', '从 readOnly 中移除');
    return {
      problem: say(`Warning: trusted ${first.shortName} may write`, `警告：已信任的 ${first.shortName} 可能写入`),
      next,
      lines: listing(
        say(`Warning, trusted tools of ${name} that may write:`, `警告，${name} 中已信任但可能写入的工具：`),
        writers,
        '',
      ),
    };
  });
}

function faults({ features }: Status, { say }: Reader): Advice[] {
  return [...features].flatMap(([name, reason]) =>
    reason && reason !== SWITCHED_OFF
      ? { problem: say(`Failed: ${name} is off`, `故障：${name} 已关闭`), lines: [] }
      : [],
  );
}

function lapses({ servers }: Status, { say, prefix }: Reader): Advice[] {
  const remedy = ({ server, lapse, tools }: LapsedTools) => {
    const named = tools.length <= 3 ? ` ${namesOf(tools)}` : '';
    if (lapse === 'guess') return `trust ${server}${named} guess`;
    // Trusting a whole server renews what is proposed, and forgets the other lapsed grants.
    return tools.some(({ verdict }) => isProposed(verdict)) || !named ? `trust ${server}` : `untrust ${server}${named}`;
  };
  return lapsesIn(servers, say).map((lapsed) => {
    const { server, lapse, line } = lapsed;
    const next = `${prefix} ${remedy(lapsed)}`;
    const byName = `${prefix} trust ${server} TOOL...`;
    return {
      problem:
        lapse === 'guess'
          ? say(`Guesses for ${server} lapsed`, `${server} 的猜测许可已失效`)
          : say(`Trust in ${server} lapsed`, `对 ${server} 的信任已失效`),
      next,
      lines: [
        ...wrap(line),
        ...wrap(say(`  To settle it: ${next}`, `  处理：${next}`)),
        ...(lapse === 'guess'
          ? []
          : wrap(say(`  To keep a tool that only reads: ${byName}`, `  保留确实只读的工具：${byName}`))),
      ],
    };
  });
}

function waitingReads({ servers, treatmentOf, trustGives }: Status, { say, prefix }: Reader): Advice[] {
  const wouldGain = (tool: ToolStanding) => {
    const treatment = treatmentOf(tool);
    if (!awaitsTrust(tool) || treatment === 'trusted' || treatment === 'excluded') return false;
    return trustGives.earlyStart || (trustGives.overlap && treatment === 'alone');
  };
  const waiting = servers.filter(({ tools }) => tools.some(wouldGain));
  const amount = waiting.flatMap(({ tools }) => tools.filter(wouldGain)).length;
  if (!amount) return [];
  // `--all` would also take in a server that the user untrusted.
  const takesAll =
    waiting.length > 2 && !servers.some(({ tools }) => tools.some(({ untrusted }) => untrusted === 'server'));
  const next = `${prefix} trust ${takesAll ? '--all' : waiting.map(({ name }) => name).join(' ')}`;
  const gain = trustGives.earlyStart
    ? say('start while the model writes', '在模型输出时就启动')
    : say('overlap', '并行运行');
  const line = say(
    `${counted(amount, 'read-only tool')} could ${gain}: ${next}`,
    `${amount} 个只读工具可以${gain}：${next}`,
  );
  return [{ next, lines: wrap(line) }];
}

function likelyReads({ servers, treatmentOf, trustGives }: Status, reader: Reader): Advice[] {
  const { say, prefix } = reader;
  if (!trustGives.overlap && !trustGives.earlyStart) return [];
  return servers.flatMap((server: ServerStanding) => {
    const { name, isHeard } = server;
    // If the user has picked some of a server's undeclared tools, leaving out the others was a choice.
    const undeclared = server.tools.filter(({ readOnly }) => !readOnly);
    if (!isHeard || undeclared.some((tool) => treatmentOf(tool) === 'trusted')) return [];
    const tools = undeclared.filter(
      (tool) => tool.verdict === 'likely' && !tool.untrusted && treatmentOf(tool) === 'alone',
    );
    if (!tools.length) return [];
    const heading = say(
      `${name}: ${counted(tools.length, 'likely read')} cannot overlap until trusted.`,
      `${name}：${tools.length} 个疑似只读的工具在信任前不能并行。`,
    );
    const scan = `${prefix} scan ${name}`;
    return tools.length > NAMES_SHOWN
      ? { next: scan, lines: wrap(`${heading} ${scan}`) }
      : { next: `${prefix} trust ${name} likely`, lines: [heading, ...likelyLines(server, reader)] };
  });
}

function unheardServers({ servers, treatmentOf }: Status, { say }: Reader): Advice[] {
  const unheard = servers.filter(
    ({ isHeard, tools }) => !isHeard && tools.length && tools.every((tool) => treatmentOf(tool) === 'alone'),
  );
  if (!unheard.length) return [];
  const names = unheard.map(({ name }) => name).join(', ');
  const line = say(
    `No hints were heard from ${names}. If the plugin started after that, restart dsh.`,
    `未收到 ${names} 的只读声明。若插件启动得较晚，请重启 dsh。`,
  );
  return [{ next: say('restart dsh', '重启 dsh'), lines: wrap(line) }];
}

function idleSettings(status: Status, { say }: Reader): Advice[] {
  return status.idleSettings.map((line) => ({
    problem: say('A setting has no effect', '有一项设置未生效'),
    lines: wrap(say(`No effect, ${line}`, `未生效，${line}`)),
  }));
}
