/** Notices output that goes round in circles. Tables and data files repeat too, and must not be mistaken for it. */
import { isTable, looksLikeData } from './regular-data.ts';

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
/** Telling data from a loop is the costly part, and data tends to go on, so it is looked at less often. */
const CHECK_DATA_EVERY = 7000;
const MIN_REPEATS = 3;
const PROBE_LENGTH = 300;
/** Reasoning that is stuck still says something new now and then. It counts as a loop up to this share of new text. */
const STRAY_THOUGHTS = 0.05;
/** In arguments, a line break is the two characters `\n`. A span may start or end between the two. */
const ONLY_SPACE = /^.?(\s|\\[nrt])*\\?$/;
const AFTER_SENTENCE = /(?<=\n|\\n|[.!?] |[。！？])/;
const AFTER_WORD = /(?<=[\s,.;!?，、；\p{Script=Han}])/u;

/** Returns a function that takes each piece of one block, and says whether the block now ends in a loop. */
export function createLoopWatch(channel: Channel): (piece: string) => boolean {
  const spans = SPANS[channel];
  let recent = '';
  let untilCheck = CHECK_EVERY;
  return (piece) => {
    recent += piece;
    untilCheck -= piece.length;
    if (untilCheck > 0) return false;
    recent = recent.slice(-spans[1]);
    const judge = (span: number) => (recent.length < span ? undefined : repetitionIn(recent.slice(-span), channel));
    const repetition = judge(spans[0]) ?? judge(spans[1]);
    untilCheck = repetition === 'data' ? CHECK_DATA_EVERY : CHECK_EVERY;
    return repetition === 'loop';
  };
}

/** Undefined if the text does more than repeat itself. */
function repetitionIn(text: string, channel: Channel): 'loop' | 'data' | undefined {
  if (ONLY_SPACE.test(text)) return 'loop';
  const isExact = repeatsExactly(text);
  if (!isExact && (endsInSomethingNew(text) || !repeatsShuffled(text, channel))) return undefined;
  // Nobody asked for the reasoning, so cutting it loses no file. Only a table that is being worked through is spared.
  if (channel === 'reasoning') return !isExact && isTable(text) ? 'data' : 'loop';
  // The ends are dropped because they may lie inside an escape.
  return looksLikeData(channel === 'text' ? text : withoutEscapes(text).slice(1, -1), isExact) ? 'data' : 'loop';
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

/** In text and arguments one phrase that occurs only once, such as a row's number, shows that the output is moving on. */
function repeatsShuffled(text: string, channel: Channel): boolean {
  const counts = new Map<string, number>();
  for (const phrase of phrasesOf(text)) counts.set(phrase, (counts.get(phrase) ?? 0) + 1);
  const distinct = [...counts.keys()];
  if (!distinct.length || distinct.join('').length * MIN_REPEATS > text.length) return false;
  const saidOnce = distinct.filter((phrase) => counts.get(phrase) === 1);
  if (channel !== 'reasoning') return !saidOnce.length;
  return saidOnce.join('').length <= text.length * STRAY_THOUGHTS && saidOnce.every(isSentence);
}

function isSentence(phrase: string): boolean {
  return /[.!?:。！？：]$/.test(phrase.trimEnd());
}

function withoutEscapes(json: string): string {
  return json.replace(/\\(.)/g, (_escape, letter) => ({ n: '\n', t: '\t', r: '' })[letter as 'n'] ?? letter);
}
