/** Arguments that are not JSON are never completed. They are stored in a form that is JSON, and that never runs. */
import { parseArguments } from '../calls.ts';
import { isRecord } from '../values.ts';

const UNPARSED = 'unparsed_arguments';
const STRING = /"[^"\\]*(?:\\.[^"\\]*)*("|\\?$)/gs;

export const BROKEN_JSON_ERROR =
  'The arguments of this call were not valid JSON, so it was not run. ' +
  `They are shown under "${UNPARSED}", which is not a parameter. Send the call again with valid JSON.`;

export const asUnparsed = (text: string) => ({ [UNPARSED]: text });

export const isUnparsed = (args: unknown): boolean => isRecord(args) && Object.hasOwn(args, UNPARSED);

/**
 * Whether a lenient parser can read the text without guessing. It may have a raw line break or a bad escape in a
 * string, a trailing comma, a closing brace too many, or the same object twice.
 */
export function isOnlyUntidy(text: string): boolean {
  const half = text.slice(0, text.length / 2);
  const skeleton = (half + half === text ? half : text)
    .replace(STRING, (_string, closer) => (closer === '"' ? '""' : '"'))
    .replace(/,\s*(?=[}\]])/g, '')
    .trimEnd();
  return [skeleton, skeleton.replace(/}$/, '')].some((candidate) => candidate && isRecord(parseArguments(candidate)));
}
