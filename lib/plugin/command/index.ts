/** The subcommands of `/slipstream`, and its help. */
import type { Say } from '../../rules/language.ts';
import { nearestNames } from '../../rules/suggest.ts';
import { configFile, profileName } from '../host/config-file.ts';
import type { Agent, Context } from '../host/types.ts';
import { workingDirectory } from '../host/versions.ts';
import type { Shared } from '../runtime/shared.ts';
import { listGroups, moveGroups } from './groups.ts';
import { registerCommand } from './register.ts';
import { chatReport, REPORT_USAGE } from './report.ts';
import { formatStatus, reasonInWords } from './status.ts';
import { gatherStatus, type Parts } from './status-facts.ts';
import { closedRow } from './text.ts';
import { createTrustCommands } from './trust.ts';

export { registerFailure } from './register.ts';

const PREFIX = '/slipstream';
/** Commands that the command line has and the chat does not. */
const TERMINAL_COMMANDS = ['doctor', 'enable', 'disable', 'train', 'switch-model', 'gateway', 'proxy'];

interface Subcommand {
  operands?: string;
  summary(say: Say): string;
  /** `input` is what follows the subcommand, as it was typed. */
  run(agent: Agent, input: string): string | Promise<string>;
}

export function installCommand(ctx: Context, parts: Parts, shared: Shared): void {
  const { say } = shared;
  const subcommands = createSubcommands(ctx, parts, shared);
  registerCommand(ctx, say, (agent, line) => {
    const [, typed = '', input = ''] = /^\s*([^\s,，、]*)(.*)$/s.exec(line) ?? [];
    const word = typed.normalize('NFKC').toLowerCase() || 'status';
    const subcommand = subcommands.get(/^(--help|-h|\?)$/.test(word) ? 'help' : word);
    if (subcommand) return subcommand.run(agent, input);
    if (TERMINAL_COMMANDS.includes(word)) {
      const command = inTerminal(ctx, word);
      throw new Error(say(`${word} runs in a terminal: ${command}`, `${word} 需要在终端中运行：${command}`));
    }
    const [nearest] = nearestNames(word, subcommands.keys()).split(', ');
    const shown = typed.slice(0, 30);
    throw new Error(
      say(
        `Unknown subcommand "${shown}". Did you mean ${nearest}? ${PREFIX} help lists them all.`,
        `没有子命令 "${shown}"。是要输入 ${nearest} 吗？${PREFIX} help 可列出全部命令。`,
      ),
    );
  });
}

function createSubcommands(ctx: Context, parts: Parts, shared: Shared): Map<string, Subcommand> {
  const { catalog, say } = shared;
  const trustCommands = createTrustCommands(ctx, parts.trust, { say, prefix: PREFIX });
  const onServers = (name: keyof typeof trustCommands) => (agent: Agent, input: string) => {
    const reason = reasonInWords(parts.features.states.get('trust') ?? '', say);
    if (reason) throw new Error(say(`Trust is off: ${reason}.`, `信任功能已关闭：${reason}。`));
    return trustCommands[name](namesIn(input), catalog.tools(agent));
  };
  const subcommands: Record<string, Subcommand> = {
    status: {
      summary: () => say('What it did here, and the next step', '本次对话的效果和下一步'),
      run: async (agent) => formatStatus(await gatherStatus(ctx, agent, parts, shared), { say, prefix: PREFIX }),
    },
    report: {
      operands: REPORT_USAGE,
      summary: () => say('What it saved over several days', '多日来节省的时间'),
      run: (agent, input) => chatReport(argumentsIn(input), { say, cwd: workingDirectory(ctx, agent.session) }),
    },
    scan: {
      operands: '[SERVER...]',
      summary: () => say('Which MCP tools only read', '哪些 MCP 工具是只读的'),
      run: onServers('scan'),
    },
    trust: {
      operands: 'SERVER...|--all [TOOL...] [likely] [guess]',
      summary: () => say('Start reads early; guess: prefetch too', '提前启动只读工具；guess：同时预取'),
      run: onServers('trust'),
    },
    untrust: {
      operands: 'SERVER...|--all [TOOL...]',
      summary: () => say('Make them run alone, as in stock dsh', '让它们像原版 dsh 一样单独运行'),
      run: onServers('untrust'),
    },
    groups: {
      summary: () => say('The tool groups of this chat', '本次对话的工具分组'),
      run: (agent) => listGroups(agent, parts, say),
    },
    park: {
      operands: '[GROUP...]',
      summary: () => say("Keep tools out of this chat's requests", '不在本次对话的请求中携带这些工具'),
      run: (agent, input) => moveGroups(agent, 'park', namesIn(input), parts, say),
    },
    mount: {
      operands: '[GROUP...]',
      summary: () => say('Show them in full again, in this chat', '在本次对话中重新完整显示'),
      run: (agent, input) => moveGroups(agent, 'mount', namesIn(input), parts, say),
    },
    help: { summary: () => say('This text', '本帮助'), run: () => help(ctx, subcommands, say) },
  };
  return new Map(Object.entries(subcommands));
}

function help(ctx: Context, subcommands: Record<string, Subcommand>, say: Say): string {
  const rows = Object.entries(subcommands).map(([name, { operands = '', summary }]) => {
    return `${`${name} ${operands}`.padEnd(49)}${summary(say)}`;
  });
  const disable = inTerminal(ctx, 'disable');
  return [
    closedRow(`${PREFIX} ${Object.keys(subcommands).join(' | ')}`),
    ...rows,
    say(`Config: ${configFile(ctx)}`, `配置文件：${configFile(ctx)}`),
    say(`To turn it off: ${disable}`, `关闭插件：${disable}`),
  ].join('\n');
}

function inTerminal(ctx: Context, command: string): string {
  return `dsh plugin --profile ${profileName(ctx)} exec dsh-slipstream ${command}`;
}

/** A Chinese keyboard gives full-width commas, spaces and letters. A command copied from our text may end in a stop. */
function namesIn(input: string): string[] {
  return (
    input
      .normalize('NFKC')
      .replace(/[.。]\s*$/, '')
      .match(/[^\s,、]+/g) ?? []
  );
}

/** A file's name may hold a comma, or spaces if it is in quotes. */
function argumentsIn(input: string): string[] {
  return (input.match(/(?:"[^"]*"|\S)+/g) ?? []).map((word) => word.replaceAll('"', ''));
}
