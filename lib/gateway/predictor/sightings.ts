/** Finds the values in a message, a result or a call's arguments that a later call might use. */
import { canonicalJson, isRecord } from '../../rules/values.ts';
import { hashText, mix } from './hash.ts';
import { nameWords, shapeOf, wordsOf } from './words.ts';

export const MAX_VALUE_LENGTH = 400;
const MAX_JSON_LENGTH = 1_000_000;
const MAX_TEXT_LENGTH = 16_000;
const MAX_SIGHTINGS = 400;
const MAX_PER_SOURCE = 64;
const MAX_NODES = 4000;
const MAX_DEPTH = 12;
const MAX_LABELS = 12;
const MAX_LABEL_LENGTH = 120;
/** An object with more keys than this is a map: its keys are data. */
const MAX_FIELDS = 40;

/** A URL, or a run of letters and digits with the punctuation that ids, paths and addresses have inside. */
const TOKEN =
  /https?:\/\/[^\s<>"'`)\]，。]*[\w/=]|[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]+|(?:[#@]|[~.]{0,2}\/|\.)?[\w\p{sc=Latin}\p{sc=Cyrillic}\p{sc=Greek}\p{sc=Hangul}\p{sc=Arabic}]+(?:[-./@+\\]{1,2}[\w\p{sc=Latin}]+)*/gu;
const FIELD_NAME = /^[A-Za-z_$@][A-Za-z_ -]{0,40}\d?$/;

/** A nearby field, by which the user may refer to a value: a product's name beside its id. */
export interface Label {
  field: number;
  /** Present for a field of a JSON object. */
  text?: string;
  words: number[];
}

/** One value in one place. */
export interface Sighting {
  text: string;
  /** Whether `text` is JSON, as for a number, rather than the value itself. */
  isJson: boolean;
  shape: number;
  /** The kind of place: a tool and a JSON path, an argument's name, or a shape in free text. */
  source: number;
  /** Its place among the values that the source gave at the same time. */
  position: number;
  /** What it is called: its JSON key, or the words before it. */
  name: number[];
  /** In free text: the token before, the one before that, and the one after. */
  neighbours?: [number, number, number];
  /** Shared by the values of one JSON object or one line. */
  labels: Label[];
}

type Place = Pick<Sighting, 'source'> & Partial<Pick<Sighting, 'name' | 'neighbours' | 'labels'>>;

export const USER = hashText('user');
export const ARGUMENT = hashText('argument');
const ANY = hashText('*');
const KEY = hashText('key');

export function sightingsInMessage(text: string): Sighting[] {
  const found = new Collector();
  // A long paste has the request at one end or the other.
  const half = MAX_TEXT_LENGTH / 2;
  const ends = text.length > MAX_TEXT_LENGTH ? `${text.slice(-half)}\n${text.slice(0, half)}` : text;
  found.add(text.trim(), { source: mix(USER, ANY) });
  collectText(found, ends, USER, true);
  return found.sightings;
}

export function sightingsInResult(toolId: number, result: string): Sighting[] {
  const found = new Collector();
  const json = parseJson(result);
  const text = result.trim();
  if (json) {
    collectJson(found, json, { source: toolId }, 0);
  } else {
    found.add(text, { source: toolId });
    if (/[\s:="]/.test(text)) collectText(found, text.slice(0, MAX_TEXT_LENGTH), toolId, false);
  }
  return found.sightings;
}

export function sightingsInArguments(args: Record<string, unknown>): Sighting[] {
  const found = new Collector();
  const entries = Object.entries(args).slice(0, MAX_FIELDS);
  const labels = labelsOf(entries);
  for (const [key, value] of entries) {
    const place = { source: mix(ARGUMENT, hashText(key)), name: nameWords(key), labels };
    found.add(value, place);
    if (typeof value === 'object') collectJson(found, value, place, 1);
  }
  return found.sightings;
}

/** The text under which a value is filed. `7`, `"7"` and `["7"]` are one value, written as a parameter demands. */
export function textOf(value: unknown): string {
  const single = Array.isArray(value) && value.length === 1 && typeof value[0] !== 'object' ? value[0] : value;
  return typeof single === 'string' ? single : canonicalJson(single);
}

class Collector {
  readonly sightings: Sighting[] = [];
  readonly #textsBySource = new Map<number, Set<string>>();
  /** Values and objects visited, whether kept or not. */
  nodes = 0;

  get isFull(): boolean {
    return this.sightings.length >= MAX_SIGHTINGS || this.nodes >= MAX_NODES;
  }

  add(value: unknown, { source, name = [], neighbours, labels = [] }: Place, shape?: number): void {
    this.nodes++;
    const text = textOf(value);
    const texts = this.#textsBySource.get(source) ?? new Set();
    if (!text || text.length > MAX_VALUE_LENGTH || this.isFull || texts.size >= MAX_PER_SOURCE || texts.has(text))
      return;
    this.sightings.push({
      // From 13 characters V8 makes a substring a view, which would keep the whole result in memory. This copies it.
      text: text.length < 13 ? text : JSON.parse(JSON.stringify(text)),
      isJson: text !== value && !(Array.isArray(value) && text === value[0]),
      shape: shape ?? shapeOf(text),
      source,
      position: texts.size,
      name,
      neighbours,
      labels,
    });
    this.#textsBySource.set(source, texts.add(text));
  }
}

function parseJson(text: string): object | undefined {
  if (text.length > MAX_JSON_LENGTH || !/^\s*[[{]/.test(text)) return undefined;
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function collectJson(found: Collector, value: unknown, place: Place, depth: number): void {
  if (found.isFull || depth > MAX_DEPTH) return;
  if (Array.isArray(value)) {
    const itemPlace = { ...place, source: mix(place.source, ANY) };
    for (const item of value.slice(0, MAX_PER_SOURCE)) collectJson(found, item, itemPlace, depth + 1);
  } else if (isRecord(value)) {
    collectObject(found, value, place, depth);
  } else if (typeof value === 'number' || typeof value === 'string') {
    found.add(value, place);
  }
}

function collectObject(found: Collector, object: Record<string, unknown>, place: Place, depth: number): void {
  const keys = Object.keys(object);
  const entries = keys.slice(0, MAX_PER_SOURCE).map((key) => [key, object[key]] as const);
  const isMap = keys.length > MAX_FIELDS && entries.every(([, value]) => typeof value === typeof entries[0]?.[1]);
  const labels = labelsOf(entries);
  found.nodes++;
  // Plain fields first, so that one long list cannot use up the room.
  entries.sort(([, a], [, b]) => Number(typeof a === 'object') - Number(typeof b === 'object'));
  for (const [key, value] of entries) {
    if (isMap || !FIELD_NAME.test(key)) {
      const keyAsLabel = [{ field: KEY, words: wordsOf(key.slice(0, MAX_LABEL_LENGTH)) }];
      found.add(key, { source: mix(place.source, KEY), name: place.name });
      collectJson(found, value, { source: mix(place.source, ANY), name: place.name, labels: keyAsLabel }, depth + 1);
    } else {
      collectJson(found, value, { source: mix(place.source, hashText(key)), name: nameWords(key), labels }, depth + 1);
    }
  }
}

function labelsOf(entries: (readonly [string, unknown])[]): Label[] {
  return entries
    .filter(([, value]) => typeof value === 'number' || (typeof value === 'string' && value.length <= MAX_LABEL_LENGTH))
    .slice(0, MAX_LABELS)
    .map(([key, value]) => ({
      field: hashText(key),
      text: String(value),
      words: typeof value === 'string' ? wordsOf(value) : [],
    }));
}

/** In a result, a lower-case word counts only at the start of a line or after a colon: the rest are prose. */
function collectText(found: Collector, text: string, origin: number, isFromUser: boolean): void {
  for (const line of text.split('\n')) {
    if (found.isFull) return;
    const tokens = (line.match(TOKEN) ?? []).filter((token) => token.length <= MAX_VALUE_LENGTH).slice(0, MAX_NODES);
    const shapes = tokens.map(shapeOf);
    const labels = isFromUser ? [] : [{ field: ANY, words: wordsOf(line.slice(0, MAX_LABEL_LENGTH)) }];
    // A neighbour that looks like an id or a name differs each time, so only its shape can be learned.
    const neighbour = (index: number) => {
      const token = tokens[index] ?? '';
      return /[\d@/]|^\p{Lu}\p{Ll}/u.test(token) ? (shapes[index] as number) : hashText(token.toLowerCase());
    };
    for (const [index, token] of tokens.entries()) {
      if (found.isFull) return;
      if (!isFromUser && index > 0 && /^[a-z]+$/.test(token) && !line.includes(`: ${token}`)) continue;
      const shape = shapes[index] as number;
      const place: Place = {
        source: mix(origin, shape),
        name: wordsOf(tokens.slice(Math.max(0, index - 3), index).join(' ')),
        neighbours: [neighbour(index - 1), neighbour(index - 2), neighbour(index + 1)],
        labels,
      };
      found.add(token, place, shape);
      for (const [form, variant] of variantsOf(token, isFromUser)) {
        found.add(variant, { ...place, source: mix(place.source, hashText(form)) });
      }
    }
    if (!isFromUser && tokens.length > 1) found.add(line.trim(), { source: mix(origin, ANY), labels });
  }
}

/** Other ways to write a token, each with the name of the rewrite: `#12` as `12`, the parts of a path. */
function variantsOf(token: string, isFromUser: boolean): [form: string, variant: string][] {
  if (/^[#@]/.test(token)) return [['bare', token.slice(1)]];
  if (!isFromUser) return [];
  if (/^\w*\d\w*$/.test(token)) return [['numbered', `#${token}`]];
  const parts = token.split(/[/@]+/).slice(0, 8);
  return parts.length > 1 ? parts.map((part, index) => [`part ${index}`, part]) : [];
}
