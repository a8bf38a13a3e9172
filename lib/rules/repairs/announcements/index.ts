/** Recognises a response that says it is about to use a tool, and stops. Questions, offers and plans are not that. */
import { announcesInChinese } from './chinese.ts';
import { announcesInEnglish } from './english.ts';

const READ_LENGTH = 600;
/** A list item, a quote, a heading, a table row or code. */
const NOT_PROSE = /^(\s*([-*+>|#]|\d+[.)、])\s| {4}|\t)|(```|~~~|[.。!！:：]["”」]|[:：] ?["“「].*["”」])$/;
const AFTER_SENTENCE = /(?<=[.!?] |[。！？\n])(?<!e\.g\. |i\.e\. )(?=.)/;
const ASKS_FOR_PATIENCE =
  /[,，]? ?((just |one )?(a )?\bmoment(, please)?|please (wait|hold on|give me)(( for)? a moment)?( while i [^.]*)?|请?稍[等候](一下|片刻)?)[.。!！…]*$/;

/** `lostCall` says that tags show a call to have been lost after the text, so a weaker sign is enough. */
export function announcesCall(text: string, lostCall = false): boolean {
  const end = text.trimEnd().slice(-READ_LENGTH);
  if (NOT_PROSE.test(end.slice(end.lastIndexOf('\n') + 1))) return false;
  const plain = plainWords(end);
  const words = plain.replace(ASKS_FOR_PATIENCE, '').trimEnd();
  const ending = {
    words,
    paragraph: words.split('\n\n').at(-1) ?? '',
    sentence: lastSentence(words),
    isCallExpected: lostCall || words !== plain,
  };
  return announcesInEnglish(ending) || announcesInChinese(ending);
}

/** The text without its last sentence, if that only announces a call. */
export function withoutAnnouncement(text: string): string {
  const trimmed = text.trimEnd();
  if (!announcesCall(trimmed, true)) return trimmed;
  return trimmed.slice(0, -lastSentence(trimmed.slice(-READ_LENGTH)).length).trimEnd();
}

function lastSentence(text: string): string {
  return text.split(AFTER_SENTENCE).at(-1) ?? '';
}

function plainWords(text: string): string {
  return text
    .toLowerCase()
    .replaceAll('’', "'")
    .replaceAll('**', '')
    .replace(/`[^`]*`/g, 'code')
    .trim();
}
