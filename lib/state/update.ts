/** Changes a file that several dsh processes share, so that none of them undoes another's change. */
import { type Format, readState, writeState } from './files.ts';
import { withLock } from './lock.ts';

/** Returns what it wrote. Throws, and leaves the file as it was, if it cannot lock, read or write it. */
export function updateState<Data>(
  path: string,
  format: Format<Data>,
  report: (line: string) => void,
  change: (stored: Data | undefined) => Data,
): Data {
  return withLock(path, () => {
    const data = change(readState(path, format, report));
    writeState(path, format, data);
    return data;
  });
}
