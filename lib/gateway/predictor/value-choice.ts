/** The features for the question "If this tool is called, is this the value of that parameter?" */
import { type Candidate, candidatesFor, countValue, hasFilled } from './candidates.ts';
import type { Parameter } from './catalog.ts';
import { mix } from './hash.ts';
import { bucket, Example, learn, probabilityOf } from './logistic.ts';
import type { Model } from './model.ts';
import type { Call, Seen, Session, Value } from './session.ts';
import { textOf } from './sightings.ts';
import { shareOf } from './words.ts';

/** One way to fill a parameter. */
export interface Option {
  parameter: Parameter;
  /** Undefined for leaving the parameter out. */
  text: string | undefined;
  argument: unknown;
  /** Absent unless the session supplied it. */
  value?: Value;
  example: Example;
  probability: number;
}

/** The candidates that each source has given, and the step at which the parameter last had each. */
type Lists = Map<number, { place: Seen; usedAt: number | undefined }[]>;

/** Best first. Values in `include` are weighed however badly they fit. */
export function optionsFor(model: Model, session: Session, parameter: Parameter, include?: Set<unknown>): Option[] {
  const option = (text: string | undefined, argument: unknown, example: Example, value?: Value): Option => {
    return { parameter, text, argument, value, example, probability: probabilityOf(model, example) };
  };
  const choices = parameter.isRequired ? parameter.choices : [undefined, ...parameter.choices];
  const options = choices.map((choice) => {
    const text = choice === undefined ? undefined : textOf(choice);
    return option(text, choice, describeChoice(parameter, choice));
  });
  const offered = new Set(options.map(({ text }) => text));
  const candidates = candidatesFor(model, session, parameter, include);
  const lists = listsOf(model, parameter, candidates);
  for (const candidate of candidates) {
    const { value } = candidate;
    const argument = offered.has(value.text) ? undefined : argumentFor(parameter, value);
    if (argument === undefined) continue;
    options.push(option(value.text, argument, describeValue(session, parameter, candidate, lists), value));
  }
  return options.sort((a, b) => b.probability - a.probability);
}

/** Learns from the calls that one step made to the parameter's tool, before the session has taken them in. */
export function learnValues(model: Model, session: Session, parameter: Parameter, calls: Call[]): void {
  const given = new Set(calls.map((call) => call.texts.get(parameter.id)));
  for (const { example, text } of optionsFor(model, session, parameter, given)) learn(model, example, given.has(text));
  for (const text of given) if (text !== undefined) countValue(model, session, parameter, text);
}

/** Leaving the parameter out, or a value that its schema offers. The model knows it by its position, and so stores no value. */
function describeChoice(parameter: Parameter, choice: unknown): Example {
  const example = new Example('choice', parameter.id);
  example.own('position', parameter.choices.indexOf(choice), 4);
  return example;
}

function describeValue(session: Session, parameter: Parameter, candidate: Candidate, lists: Lists): Example {
  const { value, nameFit } = candidate;
  const example = new Example('value', parameter.id, 0.5);
  const isUsed = value.uses?.has(parameter.id) ?? false;
  const shapeFit = Math.log(candidate.shapeFit + 0.02);
  const sourceFit = Math.log(candidate.sourceFit + 0.05);
  example.prior = 0.5 + 0.7 * shapeFit + 0.5 * sourceFit + nameFit - Number(isUsed);
  example.shared('bias');
  example.shared('shape fit', 0, shapeFit / 2);
  example.shared('source fit', 0, sourceFit / 2);
  example.shared('name fit', 0, nameFit);
  example.shared('used', isUsed, 2);
  example.shared('age', bucket(session.step - value.places[0].moment.step));

  // A value seen in many places is still one piece of evidence.
  const strength = 1 / Math.sqrt(value.places.length);
  for (const { neighbours } of value.places) {
    for (const [side, token] of neighbours?.entries() ?? []) example.own('neighbour', mix(side, token), strength);
  }
  const places = value.places.filter(({ moment }) => moment.origin !== 'arguments');
  addMentions(example, session, places, isUsed, strength);
  if (!isUsed) addListPosition(example, session, places, lists, strength);
  return example;
}

/** Adds whether the user named a field beside the value, such as the title of the product whose id it is. */
function addMentions(example: Example, session: Session, places: Seen[], isUsed: boolean, strength: number): void {
  let everSaid = 0;
  let justSaid = 0;
  for (const { labels } of places) {
    for (const { field, words } of labels) {
      const share = shareOf(words, (word) => session.userWords.has(word));
      if (share < 0.5) continue;
      everSaid = Math.max(everSaid, share);
      justSaid = Math.max(justSaid, session.shareInLastMessage(words));
      example.own('mentioned field', field, share * strength);
    }
  }
  example.prior += everSaid;
  example.shared('mentioned', isUsed, 2 * everSaid ** 2);
  example.shared('just mentioned', isUsed, justSaid ** 2);
}

/** Adds how many unused values stand before this one in a list, and whether it is next after a used one. */
function addListPosition(example: Example, session: Session, places: Seen[], lists: Lists, strength: number): void {
  let bestRank = Infinity;
  for (const { source, moment, position } of places) {
    const list = lists.get(source);
    if (!list) continue;
    let rank = 0;
    for (const { place, usedAt } of list) {
      if (place.moment !== moment || place.position >= position) continue;
      if (usedAt === undefined) rank++;
      else if (place.position === position - 1) example.shared('follows', usedAt === session.step - 1, strength);
    }
    example.own('rank in source', mix(source, bucket(rank)), strength);
    bestRank = Math.min(bestRank, rank);
  }
  if (bestRank === Infinity) return;
  example.prior -= Math.log(1 + bestRank) / 2;
  example.shared('rank', bucket(bestRank));
}

/** Only sources that have filled the parameter before count: a place in an unrelated list says nothing. */
function listsOf(model: Model, parameter: Parameter, candidates: Candidate[]): Lists {
  const lists: Lists = new Map();
  for (const { value } of candidates) {
    for (const place of value.places) {
      if (!hasFilled(model, parameter, place.source)) continue;
      const list = lists.get(place.source) ?? [];
      list.push({ place, usedAt: value.uses?.get(parameter.id) });
      lists.set(place.source, list);
    }
  }
  return lists;
}

/** The value written as the parameter's type demands, or undefined if it cannot be. */
function argumentFor({ type, itemType }: Parameter, { text, places: [{ isJson }] }: Value): unknown {
  if (type !== 'array') return convert(text, isJson, type);
  if (isJson && text.startsWith('[')) return JSON.parse(text);
  const item = convert(text, isJson, itemType);
  return item === undefined ? undefined : [item];
}

function convert(text: string, isJson: boolean, type: string | undefined): unknown {
  if (type === 'string') return text;
  if (type === 'number' || type === 'integer') {
    const number = Number(text);
    const isOfType = type === 'number' ? Number.isFinite(number) : Number.isInteger(number);
    return isOfType && String(number) === text ? number : undefined;
  }
  const value: unknown = isJson ? JSON.parse(text) : text;
  return !type || typeof value === type ? value : undefined;
}
