/** `scan`, `trust` and `untrust`, for profiles with no chat to type them in. */
import { parseArgs } from 'node:util';
import type { ScanCommands } from '../plugin/command/scan.ts';
import { bootOnce } from './boot-once.ts';
import { type Command, UsageError } from './command.ts';
import { findProfile, PROFILE_OPTION } from './profile.ts';

export const scan = inProfile('scan', '[SERVER...]', "Ask the profile's MCP servers which tools are read-only");
export const trust = inProfile(
  'trust',
  'SERVER [TOOL...] [guess]',
  'Accept the proposed tools, or those named, as read-only',
);
export const untrust = inProfile('untrust', 'SERVER [TOOL...]', 'Take that back');

function inProfile(command: keyof ScanCommands, operands: string, summary: string): Command {
  return {
    usage: `${operands} [--profile NAME]`,
    summary,
    run(args) {
      const { values, positionals } = parseArgs({ args, options: PROFILE_OPTION, allowPositionals: true });
      if (command !== 'scan' && !positionals.length) throw new UsageError(`${command} needs a server's name`);
      console.log(bootOnce(findProfile(values.profile), command, positionals));
      return 0;
    },
  };
}
