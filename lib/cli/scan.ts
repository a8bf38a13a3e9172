/** `scan`, `trust` and `untrust`, for profiles with no chat to type them in. */
import { parseArgs } from 'node:util';
import type { TrustCommands } from '../plugin/command/trust.ts';
import { bootOnce } from './boot-once.ts';
import { type Command, UsageError } from './command.ts';
import { say } from './language.ts';
import { findProfile, PROFILE_OPTION } from './profile.ts';

export const scan = inProfile(
  'scan',
  '[SERVER...]',
  say("Show which tools the profile's MCP servers declare read-only", '显示 MCP 服务器声明了哪些只读工具'),
);
export const trust = inProfile(
  'trust',
  '(SERVER... [TOOL...] | --all) [likely] [guess]',
  say('Let the proposed tools, or those named, start early', '让建议的或指定的工具提前启动'),
);
export const untrust = inProfile(
  'untrust',
  '(SERVER... [TOOL...] | --all)',
  say('Make a server, or the tools named, run alone', '让服务器或指定的工具单独运行'),
);

function inProfile(command: keyof TrustCommands, operands: string, summary: string): Command {
  return {
    usage: `${operands} [--profile NAME]`,
    summary,
    run(args) {
      const options = { ...PROFILE_OPTION, all: { type: 'boolean' } } as const;
      const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
      const words = values.all ? ['--all', ...positionals] : positionals;
      if (command !== 'scan' && !words.length) {
        throw new UsageError(say(`${command} needs a server's name, or --all`, `${command} 需要服务器名称或 --all`));
      }
      console.log(bootOnce(findProfile(values.profile), command, words));
      return 0;
    },
  };
}
