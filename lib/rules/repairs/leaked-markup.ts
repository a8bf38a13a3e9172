/** Says what the DSML markup in a finished text or reasoning block amounts to. */
import { createDsmlFilter, type DsmlCall } from '../../../mod.ts';
import { announcesCall } from './announcements/index.ts';
import { isQuotation } from './quotations.ts';

export type Markup =
  /** There is none, or it is quoted. */
  | { kind: 'none' }
  /** `rest` is the block without the markup. */
  | { kind: 'calls'; calls: DsmlCall[]; rest: string }
  /** The block ends in closing tags alone. Unless they follow an answer, a call was lost before them. */
  | { kind: 'closers'; followsAnswer: boolean; rest: string }
  /** The block ends in part of a call. */
  | { kind: 'broken'; rest: string };

export interface MarkupContext {
  tools: readonly string[];
  channel: 'text' | 'reasoning';
  /** What the user and the tools have said. */
  sources(): string[];
}

const TAG_START = /<(\/?) ?[｜|‖]/;
const MARKER = /<\/? ?[｜|‖]{1,2} ?D/;
const MARKER_OUTSIDE_CODE = new RegExp(`(?<!\`)${MARKER.source}`);
const CLOSERS = /<\/ ?[｜|‖]{1,2} ?DSML[^<>\n]{0,30}(>|$)/g;
const SHORTEST_UNPUNCTUATED_ANSWER = 16;

export const mayHoldMarkup = (text: string): boolean => MARKER.test(text);

export function readMarkup(text: string, { tools, channel, sources }: MarkupContext): Markup {
  const start = text.search(MARKER_OUTSIDE_CODE);
  if (start < 0) return { kind: 'none' };
  const filter = createDsmlFilter({ tools, channel });
  const shown = filter.push(text);
  const { text: held, calls, withheld, endsInMarkup } = filter.end();
  if (!calls.length && !endsInMarkup) return { kind: 'none' };
  const before = text.slice(0, start);
  const rest = before.trimEnd();
  const isOnlyClosers = !text.slice(start).replace(CLOSERS, '').trim();
  // Closers are the same everywhere, so only the line before them can show where they came from.
  const markup = withheld || text.slice(isOnlyClosers ? rest.lastIndexOf('\n') + 1 : start);
  if (isQuotation(markup, sources().filter(mayHoldMarkup))) return { kind: 'none' };
  if (calls.length) return { kind: 'calls', calls, rest: shown + held };
  return isOnlyClosers ? { kind: 'closers', followsAnswer: isWholeAnswer(before), rest } : { kind: 'broken', rest };
}

/** A word or two that run straight into a closer are the end of an argument whose start was lost. */
function isWholeAnswer(text: string): boolean {
  const { length } = text.trim();
  const hasEnded = /[\n.!?。！？] *$/.test(text.slice(-8)) || length >= SHORTEST_UNPUNCTUATED_ANSWER;
  return length > 0 && hasEnded && !announcesCall(text, true);
}

/** Where the first tag in a text starts and whether it is a closer, as soon as its first bar has arrived. */
export function firstTag(text: string): { index: number; isCloser: boolean } | undefined {
  const match = TAG_START.exec(text);
  return match ? { index: match.index, isCloser: !!match[1] } : undefined;
}

/** Whether a text that is still arriving has nothing but closers so far. */
export function mayBeOnlyClosers(text: string): boolean {
  return text.length < 300 && /^\s*(<\/? ?([｜|‖]{1,2} ?(D|DS|DSM)?)?)?$/.test(text.replace(CLOSERS, ''));
}
