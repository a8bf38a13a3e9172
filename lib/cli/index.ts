#!/usr/bin/env node
import { messageOf } from '../rules/values.ts';
import { type Command, UsageError } from './command.ts';
import { doctor } from './doctor.ts';
import { disable, enable } from './enable.ts';
import { gateway } from './gateway.ts';
import { scan, trust, untrust } from './scan.ts';
import { status } from './status.ts';
import { switchModel } from './switch-model.ts';
import { train } from './train.ts';
/** The command line: picks a command, and turns its outcome into an exit code. */
import { VERSION } from './version.ts';

const COMMANDS = new Map<string, Command>(
  Object.entries({
    status,
    enable,
    disable,
    scan,
    trust,
    untrust,
    train,
    'switch-model': switchModel,
    gateway,
    doctor,
  }),
);

async function main([name, ...args]: string[]): Promise<number> {
  const isHelp = (arg?: string) => arg === '--help' || arg === '-h';
  if (name === '--version' || name === '-v') return print(VERSION);
  if (isHelp(name) || name === 'help') return print(help());
  const command = COMMANDS.get(name ?? '');
  if (!command) throw new UsageError(name ? `unknown command ${JSON.stringify(name)}` : 'a command is required');
  if (args.slice(0, args.includes('--') ? args.indexOf('--') : undefined).some(isHelp))
    return print(`Usage: dsh-slipstream ${name} ${command.usage}\n\n${command.summary}.`);
  return command.run(args);
}

function help(): string {
  return [
    'Usage: dsh-slipstream COMMAND [options]',
    '',
    ...[...COMMANDS].map(([name, { usage, summary }]) => `  ${name} ${usage}\n      ${summary}`),
    '',
    'Options: --help, --version. Exit codes: 0 done, 1 failed, 2 wrong usage.',
    'From a dsh profile: dsh plugin --profile NAME exec dsh-slipstream COMMAND',
  ].join('\n');
}

function print(text: string): number {
  console.log(text);
  return 0;
}

try {
  process.exitCode = await main(process.argv.slice(2));
} catch (error) {
  const isUsage = error instanceof UsageError || (error as NodeJS.ErrnoException).code?.startsWith?.('ERR_PARSE_ARGS');
  console.error(`dsh-slipstream: ${messageOf(error)}${isUsage ? '\nSee dsh-slipstream --help.' : ''}`);
  process.exitCode = isUsage ? 2 : 1;
}
