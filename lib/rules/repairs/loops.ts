/** Notices output that goes round in circles. Tables and data files repeat too, and must not be mistaken for it. */

export type Channel = 'text' | 'reasoning' | 'arguments';

/**
 * How many characters must be nothing but repetition. The longer span finds a loop of whole paragraphs.
 * Someone may have asked for repetitive text or files, so those get more room than reasoning.
 */
const SPANS: Record<Channel, [short: number, long: number]> = {
  reasoning: [8000, 16_000],
  text: [12_000, 18_000],
  arguments: [12_000, 18_000],
};
const CHECK_EVERY = 1000;
const MIN_REPEATS = 3;
const PROBE_LENGTH = 300;
/** In arguments, a line break is the two characters `\n`. */
const AFTER_SENTENCE = /(?<=\n|\\n|[.!?] |[。！？])/;
const AFTER_WORD = /(?<=[\s,.;!?，、；\p{Script=Han}])/u;
const TABLE_ROW = /\S[,;\t]\S|\|.*\||^[^.!?]*\d, /;
const RECORD_LINE = /^\s*["'<{}[\]]|^[\s-]*[\w.]+(: |=)/;
/** One word, of which Chinese has up to three characters. */
const LISTED_VALUE = /^ *([\w-]*|\p{L}{1,3})[,;\n]+$/u;

/** Returns a function that takes each piece of one block, and says whether the block now ends in a loop. */
export function createLoopWatch(channel: Channel): (piece: string) => boolean {
  const spans = SPANS[channel];
  let recent = '';
  let unchecked = 0;
  return (piece) => {
    recent += piece;
    unchecked += piece.length;
    if (unchecked < CHECK_EVERY) return false;
    unchecked = 0;
    recent = recent.slice(-spans[1]);
    return spans.some((span) => recent.length >= span && isLoop(recent.slice(-span), channel));
  };
}

function isLoop(text: string, channel: Channel): boolean {
  const isExact = repeatsExactly(text);
  if (!isExact && (endsInSomethingNew(text) || !isAllRepeated(phrasesOf(text), text.length))) return false;
  return channel === 'reasoning' || !looksLikeData(channel === 'text' ? text : withoutEscapes(text), isExact);
}

function repeatsExactly(text: string): boolean {
  const probeStart = text.length - PROBE_LENGTH;
  const firstPossible = probeStart - Math.floor(text.length / MIN_REPEATS);
  const earlier = text.indexOf(text.slice(probeStart), firstPossible);
  const period = probeStart - earlier;
  return period > 0 && text.slice(period) === text.slice(0, -period);
}

/** A quick way out for nearly all real output, which spares it the count of every phrase. */
function endsInSomethingNew(text: string): boolean {
  const before = text.slice(0, -PROBE_LENGTH);
  return phrasesOf(text.slice(-PROBE_LENGTH)).some((phrase) => !before.includes(phrase));
}

/** Sentences and lines, or words where the text has hardly any of those. The two ends may be cut, and are left out. */
function phrasesOf(text: string): string[] {
  const sentences = text.split(AFTER_SENTENCE);
  const hasSentences = sentences.length > Math.max(2, text.length / 1000);
  return (hasSentences ? sentences : text.split(AFTER_WORD)).slice(1, -1);
}

/** One phrase that occurs only once, such as a row's number, shows that the output is getting somewhere. */
function isAllRepeated(phrases: readonly string[], length: number): boolean {
  const counts = new Map<string, number>();
  for (const phrase of phrases) counts.set(phrase, (counts.get(phrase) ?? 0) + 1);
  const distinctLength = [...counts.keys()].join('').length;
  return counts.size > 0 && distinctLength * MIN_REPEATS <= length && ![...counts.values()].includes(1);
}

function looksLikeData(text: string, isExact: boolean): boolean {
  const phrases = [...new Set(phrasesOf(text))];
  const mostly = (shape: RegExp) => phrases.filter((phrase) => shape.test(phrase)).length * 2 > phrases.length;
  // Without words it is numbers or a drawing, unless it is one mark over and over.
  if (!/\p{L}/u.test(text)) return /\d/.test(text) || new Set(text.replaceAll(/\s/g, '')).size > 1;
  if (text.includes('\n') && mostly(TABLE_ROW)) return true;
  return !isExact && (mostly(RECORD_LINE) || mostly(LISTED_VALUE));
}

function withoutEscapes(json: string): string {
  return json.replace(/\\(.)/g, (_escape, letter) => ({ n: '\n', t: '\t', r: '' })[letter as 'n'] ?? letter);
}
