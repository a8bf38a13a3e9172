/** What one conversation has shown so far. It lives in memory only, and is bounded. */
import type { Tool } from './catalog.ts';
import { mix } from './hash.ts';
import { ARGUMENT, type Sighting, sightingsInMessage, USER } from './sightings.ts';
import { shareOf, wordsOf } from './words.ts';

const MAX_VALUES = 1000;
const MAX_PLACES_PER_VALUE = 6;
const MAX_CALLS = 200;
const MAX_WORDS = 2000;
const MAX_MESSAGE_WORDS = 300;

/** When something was seen. Values from one message, or from one call's result or arguments, share one such object. */
export interface Moment {
  step: number;
  origin: 'user' | 'result' | 'arguments';
}

/** A sighting that the session has taken in. */
export interface Seen extends Sighting {
  moment: Moment;
}

export interface Value {
  text: string;
  /** The newest sighting from each source, newest first. */
  places: [Seen, ...Seen[]];
  /** The tool that first showed it, or the user. */
  supplier: number;
  /** The first step that could have used it. */
  usableSince: number;
  /** The step at which each parameter was last given this value. */
  uses?: Map<number, number>;
}

/** A real call, reduced to what learning needs. */
export interface Call {
  tool: Tool;
  /** A hash of the tool and its exact arguments. */
  key: number;
  /** The text of each argument, by parameter. */
  texts: Map<number, string>;
  isError: boolean;
  /** Whether the result held nothing, as when a search finds no match. */
  isEmpty: boolean;
}

export interface PastCall extends Call {
  step: number;
  turn: number;
}

export interface ObservedCall {
  call: Call;
  inArguments: Sighting[];
  inResult: Sighting[];
}

export class Session {
  step = 0;
  turn = 0;
  readonly values = new Map<string, Value>();
  /** Each supplier's values, least recently seen first. */
  readonly #supplies = new Map<number, Set<string>>();
  readonly calls: PastCall[] = [];
  /** A hash that stands for a user message, or for a tool and how its call ended. */
  lastEvent = 0;
  /** The turn in which the user last wrote each word. */
  readonly userWords = new Map<number, number>();
  /** The user's last message: its words, and the step that it came before. */
  message = { words: [] as number[], step: 0 };

  addUserMessage(text: string): void {
    this.turn++;
    const words = [...new Set(wordsOf(text.slice(0, 8000)))].slice(0, MAX_MESSAGE_WORDS);
    this.message = { words, step: this.step };
    for (const word of words) setNewest(this.userWords, word, this.turn, MAX_WORDS);
    this.#remember(sightingsInMessage(text), 'user', USER);
    this.lastEvent = USER;
  }

  endStep(observed: ObservedCall[]): void {
    for (const { call, inArguments, inResult } of observed) {
      this.#remember(inResult, 'result', call.tool.id);
      this.#remember(inArguments, 'arguments', ARGUMENT);
      for (const [parameter, text] of call.texts) {
        const value = this.values.get(text);
        if (value) value.uses = (value.uses ?? new Map()).set(parameter, this.step);
      }
      if (this.calls.push({ ...call, step: this.step, turn: this.turn }) > MAX_CALLS) this.calls.shift();
    }
    const last = observed.at(-1)?.call;
    if (last) this.lastEvent = mix(last.tool.id, last.isError ? 2 : Number(last.isEmpty));
    this.step++;
  }

  /** The share of these words that the user's last message has. */
  shareInLastMessage(words: number[]): number {
    return shareOf(words, (word) => this.userWords.get(word) === this.turn);
  }

  #remember(sightings: Sighting[], origin: Moment['origin'], shownBy: number): void {
    const moment = { step: this.step, origin };
    for (const sighting of sightings) {
      const { text, source } = sighting;
      const known = this.values.get(text);
      const others = known?.places.filter((place) => place.source !== source) ?? [];
      const places: Value['places'] = [seenAt(sighting, moment), ...others.slice(0, MAX_PLACES_PER_VALUE - 1)];
      const usableSince = known?.usableSince ?? (origin === 'user' ? this.step : this.step + 1);
      const supplier = known?.supplier ?? shownBy;
      this.values.set(text, { text, places, supplier, usableSince, uses: known?.uses });
      const supply = this.#supplies.get(supplier) ?? new Set();
      supply.delete(text);
      this.#supplies.set(supplier, supply.add(text));
    }
    this.#forgetExcessValues();
  }

  /** The supplier with the most values loses its oldest, so that reading a few long files does not push out a short list of ids. */
  #forgetExcessValues(): void {
    while (this.values.size > MAX_VALUES) {
      const [supplier, supply] = [...this.#supplies].reduce((a, b) => (b[1].size > a[1].size ? b : a));
      let excess = Math.min(this.values.size - MAX_VALUES, Math.ceil(supply.size / 8));
      for (const text of supply) {
        if (excess-- === 0) break;
        supply.delete(text);
        this.values.delete(text);
      }
      if (!supply.size) this.#supplies.delete(supplier);
    }
  }
}

/** Spelled out because a spread is several times slower here, and this runs for every value. */
function seenAt({ text, isJson, shape, source, position, name, neighbours, labels }: Sighting, moment: Moment): Seen {
  return { text, isJson, shape, source, position, name, neighbours, labels, moment };
}

/** Sets a key as the map's newest, dropping the oldest when there are too many. */
function setNewest<Key, Item>(map: Map<Key, Item>, key: Key, item: Item, limit: number): void {
  map.delete(key);
  map.set(key, item);
  if (map.size > limit) map.delete(map.keys().next().value as Key);
}
