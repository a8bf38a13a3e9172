/** State files that the plugin can do without: a failure to read or write one is reported once and changes no result. */
import { createHash } from 'node:crypto';
import { messageOf } from '../rules/values.ts';
import { type Format, readState, writeState } from './files.ts';
import { updateState } from './update.ts';

export function optionalFiles<Data>(report: (line: string) => void, format: Format<Data>) {
  let hasReported = false;
  const attempt = <Value>(action: () => Value): Value | undefined => {
    try {
      return action();
    } catch (error) {
      if (!hasReported) report(`carrying on without a state file: ${messageOf(error)}`);
      hasReported = true;
      return undefined;
    }
  };
  return {
    read: (path: string) => attempt(() => readState(path, format, report)),
    write: (path: string, data: Data) => attempt(() => writeState(path, format, data)),
    update: (path: string, change: (stored: Data | undefined) => Data) =>
      attempt(() => updateState(path, format, report, change)),
  };
}

/** Stands for a text that must not be stored, or cannot be a file name. */
export function digest(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 32);
}
