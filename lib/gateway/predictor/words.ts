/** Text reduced to what can be compared across sessions: hashed words and shapes. */
import { hashText } from './hash.ts';

/** Chinese and Japanese are written without spaces, so each of their characters counts as a word. */
const WORD = /\d+|[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|[^\P{L}\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]+/gu;

/** The words and numbers of a text, without case or a plural s. */
export function wordsOf(text: string): number[] {
  const words = text.toLowerCase().match(WORD) ?? [];
  return words.map((word) => hashText(word.length > 2 && word.endsWith('s') ? word.slice(0, -1) : word));
}

/** The share of `words` for which `has` holds. */
export function shareOf(words: number[], has: (word: number) => boolean): number {
  let found = 0;
  for (const word of words) if (has(word)) found++;
  return found && found / words.length;
}

/** The words of an identifier such as `orderId` or `order_id`. */
export function nameWords(name: string): number[] {
  return wordsOf(name.slice(0, 256).replace(/([a-z])([A-Z])/g, '$1 $2'));
}

/** How a value looks, whatever it says: `Jane` and `Bob` have one shape, `#A12` and `#B34` another. */
export function shapeOf(text: string): number {
  // Codes mix their letters and digits freely, so only the length tells them apart.
  if (/^[A-Z\d]{4,}$/.test(text) && /[A-Z]/.test(text)) return hashText(`code ${text.length}`);
  if (/^\d+$/.test(text)) return hashText(`digits ${text.length}`);
  if (/^(?=.*\d)[a-f\d-]{7,}$/.test(text) && /[a-f]/.test(text)) return hashText(`hex ${text.length}`);
  if (/^https?:\/\//.test(text)) return hashText('url');
  if (/^\S+@\S+\.\w+$/.test(text)) return hashText('email');
  if (/^\S*\/\S*$/.test(text)) return hashText(`path ${text.startsWith('/')} ${/\.\w+$/.test(text)}`);
  const pattern = text
    .replace(/[\p{Ll}\p{Lo}\p{M}]+/gu, 'a')
    .replace(/\p{Lu}{2,}/gu, 'AA')
    .replace(/\p{Lu}/gu, 'A')
    .replace(/\d+/g, '9');
  return hashText(pattern.slice(0, 12));
}
