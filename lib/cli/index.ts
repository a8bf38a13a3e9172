#!/usr/bin/env node
/** The command line: picks a command, and turns its outcome into an exit code. */
import { nearestNames } from '../rules/suggest.ts';
import { messageOf } from '../rules/values.ts';
import { type Command, UsageError } from './command.ts';
import { doctor } from './doctor.ts';
import { disable, enable } from './enable.ts';
import { gateway } from './gateway.ts';
import { say } from './language.ts';
import { commandPrefix } from './profile.ts';
import { proxy } from './proxy.ts';
import { report } from './report.ts';
import { scan, trust, untrust } from './scan.ts';
import { status } from './status.ts';
import { switchModel } from './switch-model.ts';
import { train } from './train.ts';
import { VERSION } from './version.ts';

const COMMANDS = new Map<string, Command>(
  Object.entries({
    status,
    report,
    doctor,
    enable,
    disable,
    scan,
    trust,
    untrust,
    train,
    'switch-model': switchModel,
    gateway,
    proxy,
  }),
);
const USAGE = say('Usage: dsh-slipstream', '用法：dsh-slipstream');

async function main([written = '', ...args]: string[]): Promise<number> {
  const name = written.toLowerCase();
  const isHelp = (arg: string) => arg === '--help' || arg === '-h';
  if (name === '--version' || name === '-v') return print(VERSION);
  if (isHelp(name) || name === 'help') return args[0] ? main([args[0], '--help']) : print(help());
  if (!name) throw new UsageError(say('a command is required', '缺少命令'));
  const command = COMMANDS.get(name);
  if (!command) {
    const [quoted, nearest] = [JSON.stringify(written), nearestNames(name, COMMANDS.keys())];
    throw new UsageError(
      say(`unknown command ${quoted}; nearest: ${nearest}`, `未知命令 ${quoted}；最接近的是：${nearest}`),
    );
  }
  const ownArgs = args.slice(0, args.includes('--') ? args.indexOf('--') : undefined);
  if (ownArgs.some(isHelp)) return print(`${USAGE} ${name} ${command.usage}\n\n${command.summary}${say('.', '。')}`);
  return command.run(args);
}

function help(): string {
  return [
    `${USAGE} COMMAND [${say('options', '选项')}]`,
    '',
    ...[...COMMANDS].map(([name, { usage, summary }]) => `  ${name} ${usage}\n      ${summary}`),
    '',
    say(
      'Options: --help, --version. Exit codes: 0 done, 1 failed, 2 wrong usage.',
      '选项：--help、--version。退出码：0 完成，1 失败，2 用法有误。',
    ),
    `${say('From a dsh profile: ', '在 dsh 的 profile 中运行：')}${commandPrefix('NAME')} COMMAND`,
  ].join('\n');
}

function print(text: string): number {
  console.log(text);
  return 0;
}

try {
  process.exitCode = await main(process.argv.slice(2));
} catch (error) {
  const isFromParser = (error as NodeJS.ErrnoException).code?.startsWith?.('ERR_PARSE_ARGS');
  const isUsage = isFromParser || error instanceof UsageError;
  const cause = (isFromParser ? say('', '参数有误：') : '') + messageOf(error);
  const hint = isUsage ? say('\nSee dsh-slipstream --help.', '\n请查看 dsh-slipstream --help。') : '';
  console.error(`dsh-slipstream: ${cause}${hint}`);
  process.exitCode = isUsage ? 2 : 1;
}
