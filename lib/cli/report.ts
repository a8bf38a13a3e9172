/** `report`: what the plugin did in every profile of this dsh home. It does not start dsh. */

import { REPORT_USAGE, ReportUsageError, runReport } from '../plugin/command/report.ts';
import { messageOf } from '../rules/values.ts';
import { type Command, UsageError } from './command.ts';
import { say } from './language.ts';
import { commandPrefix, currentProfile, findProfile } from './profile.ts';

export const report: Command = {
  usage: REPORT_USAGE,
  summary: say(
    'Show where the time went, what was saved and what would gain most',
    '显示时间去向、节省了多少，以及最值得做的事',
  ),
  run(args) {
    try {
      console.log(runReport(args, { say, prefixFor, warn: console.error }));
      return 0;
    } catch (error) {
      throw error instanceof ReportUsageError ? new UsageError(messageOf(error)) : error;
    }
  },
};

function prefixFor(given?: string): string {
  return commandPrefix((given === undefined ? currentProfile() : findProfile(given))?.name ?? 'NAME');
}
