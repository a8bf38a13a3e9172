/** "If this tool is called, is this the value of that parameter?" */
import type { Parameter, Tool } from './catalog.ts';
import { hashText, mix } from './hash.ts';
import { bucket, Example, learn, probabilityOf } from './logistic.ts';
import { addCount, countOf, type Model } from './model.ts';
import type { Call, Seen, Session, Value } from './session.ts';
import { textOf } from './sightings.ts';
import { shapeOf, shareOf } from './words.ts';

const MAX_CANDIDATES = 64;
const SHAPE = hashText('shape');

/** One way to fill a parameter. */
export interface Option {
  /** Undefined for leaving the parameter out. */
  text: string | undefined;
  argument: unknown;
  /** Absent for a value that the schema offers. */
  value?: Value;
  example: Example;
  probability: number;
}

/** Best first. */
export function optionsFor(model: Model, session: Session, tool: Tool, parameter: Parameter): Option[] {
  const values = candidatesFor(model, session, parameter);
  const options = [...fixedOptions(session, tool, parameter), ...valueOptions(model, session, tool, parameter, values)];
  for (const option of options) option.probability = probabilityOf(model, option.example);
  return options.sort((a, b) => b.probability - a.probability);
}

/** Learns from the calls that a step made to one tool, before the session has taken them in. */
export function learnValues(model: Model, session: Session, tool: Tool, calls: Call[]): void {
  for (const parameter of tool.parameters) {
    const given = new Set(calls.map((call) => call.texts.get(parameter.id)));
    const known = [...given].flatMap((text) => (text !== undefined && session.values.get(text)) || []);
    const values = [...new Set([...candidatesFor(model, session, parameter), ...known])];
    const options = [
      ...fixedOptions(session, tool, parameter),
      ...valueOptions(model, session, tool, parameter, values),
    ];
    for (const { example, text } of options) learn(model, example, given.has(text));
    for (const text of given) {
      if (text === undefined) continue;
      addCount(model, parameter.id);
      for (const owner of [parameter.id, parameter.nameId]) addCount(model, mix(owner ^ SHAPE, shapeOf(text)));
    }
    for (const { source } of known.flatMap((value) => value.places)) addCount(model, mix(parameter.id, source));
  }
}

/** The values that look like, or come from the same place as, those that the parameter has had. */
function candidatesFor(model: Model, session: Session, parameter: Parameter): Value[] {
  const ranked: { value: Value; rank: number }[] = [];
  for (const value of session.values.values()) {
    const fit = shapeFit(model, parameter, value) + sourceFit(model, parameter, value);
    if (fit) ranked.push({ value, rank: fit / (4 + session.step - value.places[0].moment.step) });
  }
  return ranked
    .sort((a, b) => b.rank - a.rank)
    .slice(0, MAX_CANDIDATES)
    .map(({ value }) => value);
}

/** About the share of the parameter's past values that had this one's shape. */
function shapeFit(model: Model, { id, nameId }: Parameter, { places: [{ shape }] }: Value): number {
  const elsewhere = Math.min(1, countOf(model, mix(nameId ^ SHAPE, shape)));
  return Math.min(1, (countOf(model, mix(id ^ SHAPE, shape)) + elsewhere / 2) / (countOf(model, id) + 1));
}

/** About the share of the parameter's past values that came from where this one did. */
function sourceFit(model: Model, { id }: Parameter, { places }: Value): number {
  let most = 0;
  for (const { source } of places) most = Math.max(most, countOf(model, mix(id, source)));
  return most && Math.min(1, most / (countOf(model, id) + 1));
}

/** Leaving the parameter out, and each value that its schema offers. Those are learned by position. */
function fixedOptions(session: Session, tool: Tool, parameter: Parameter): Option[] {
  const lastCall = session.calls.findLast((call) => call.tool.id === tool.id);
  const choices = parameter.isRequired ? parameter.choices : [undefined, ...parameter.choices];
  return choices.map((argument) => {
    const text = argument === undefined ? undefined : textOf(argument);
    const example = new Example('choice', parameter.id);
    example.own('choice', parameter.choices.indexOf(argument), 3);
    example.shared('same as last', lastCall ? Number(lastCall.texts.get(parameter.id) === text) : -1, 2);
    if (text !== undefined) example.shared('said', session.values.get(text)?.places[0].moment.turn === session.turn, 2);
    return { text, argument, example, probability: 0 };
  });
}

function valueOptions(model: Model, session: Session, tool: Tool, parameter: Parameter, values: Value[]): Option[] {
  const offered = new Set(parameter.choices.map(textOf));
  const lists = listsOf(values, parameter);
  return values.flatMap((value) => {
    const argument = argumentFor(parameter, value);
    if (argument === undefined || offered.has(value.text)) return [];
    const example = describe(model, session, tool, parameter, value, lists);
    return { text: value.text, argument, value, example, probability: 0 };
  });
}

/** The value written as the parameter's type demands, or undefined if it cannot be. */
function argumentFor({ type, itemType }: Parameter, { text, places }: Value): unknown {
  const as = (wanted: string | undefined) => {
    if (wanted === 'string') return text;
    if (wanted === 'number' || wanted === 'integer') {
      const number = Number(text);
      return String(number) === text && (wanted === 'number' ? Number.isFinite : Number.isInteger)(number)
        ? number
        : undefined;
    }
    const value = places[0].isJson ? JSON.parse(text) : text;
    return !wanted || typeof value === wanted ? value : undefined;
  };
  if (type !== 'array') return as(type);
  if (places[0].isJson && text.startsWith('[')) return JSON.parse(text);
  const item = as(itemType);
  return item === undefined ? undefined : [item];
}

interface ListEntry {
  place: Seen;
  usedAt: number | undefined;
}

/** The candidates that each source gave, with when each was used. */
function listsOf(values: Value[], parameter: Parameter): Map<number, ListEntry[]> {
  const lists = new Map<number, ListEntry[]>();
  for (const value of values) {
    for (const place of value.places) {
      const list = lists.get(place.source) ?? [];
      list.push({ place, usedAt: value.uses?.get(parameter.id) });
      lists.set(place.source, list);
    }
  }
  return lists;
}

function describe(
  model: Model,
  session: Session,
  tool: Tool,
  parameter: Parameter,
  value: Value,
  lists: Map<number, ListEntry[]>,
): Example {
  const example = new Example('value', parameter.id, -1);
  const usedAt = value.uses?.get(parameter.id);
  const isUsed = usedAt !== undefined;
  const shape = Math.log(shapeFit(model, parameter, value) + 0.02);
  const source = Math.log(sourceFit(model, parameter, value) + 0.05);
  example.prior += shape * 0.7 + source * 0.5 - (isUsed ? 1 : 0);
  example.shared('v bias');
  example.shared('v shape fit', 0, shape / 2);
  example.shared('v source fit', 0, source / 2);
  example.own('v shape', value.places[0].shape);
  example.shared('v used', isUsed, 2);
  if (isUsed) {
    const lastCall = session.calls.findLast((call) => call.tool.id === tool.id);
    example.shared('v used last', lastCall?.step === usedAt);
  }
  for (const other of value.uses?.keys() ?? []) if (other !== parameter.id) example.own('v used for', other);
  example.shared('v age', bucket(session.step - value.places[0].moment.step));

  const said = value.places.find(({ moment }) => moment.origin === 'user');
  example.shared('v said', mix(said ? Math.min(2, session.turn - said.moment.turn) : -1, Number(isUsed)));
  let nameMatch = 0;
  let mention = 0;
  let mentionNow = 0;
  let bestRank = Infinity;
  const weight = 1 / Math.sqrt(value.places.length);
  for (const place of value.places) {
    example.own('v source', place.source, weight);
    if (place.moment.origin === 'arguments') continue;
    nameMatch = Math.max(
      nameMatch,
      shareOf(parameter.words, (word) => place.name.includes(word)),
    );
    for (const [index, token] of place.neighbours?.entries() ?? [])
      example.own('v neighbour', mix(index, token), weight);
    if (place.neighbours) {
      example.own('v neighbours', mix(place.neighbours[0], place.neighbours[2]), weight);
      for (const word of place.name) example.own('v before', word, weight / 2);
    }
    for (const { field, words } of place.labels) {
      const ever = shareOf(words, (word) => session.userWords.has(word));
      if (ever < 0.5) continue;
      const now = shareOf(words, (word) => session.userWords.get(word) === session.turn);
      mention = Math.max(mention, ever);
      mentionNow = Math.max(mentionNow, now);
      example.own('v label', field, ever * weight);
    }
    if (!isUsed && countOf(model, mix(parameter.id, place.source))) {
      const list = (lists.get(place.source) ?? []).filter((entry) => entry.place.moment === place.moment);
      const rank = list.filter((entry) => entry.usedAt === undefined && entry.place.position < place.position).length;
      const previous = list.find((entry) => entry.place.position === place.position - 1);
      bestRank = Math.min(bestRank, rank);
      example.own('v source rank', mix(place.source, bucket(rank)), weight);
      if (previous?.usedAt !== undefined) example.shared('v follows', previous.usedAt === session.step - 1, weight);
      example.shared('v list size', bucket(list.length), weight);
      example.shared(
        'v last in list',
        list.every((entry) => entry.place.position <= place.position),
        weight,
      );
    }
  }
  example.prior += nameMatch * 1 + mention * 1 - (bestRank < Infinity ? Math.log(1 + bestRank) * 0.5 : 0);
  example.shared('v name match', 0, nameMatch);
  example.shared('v mention', isUsed, mention ** 2 * 2);
  example.shared('v mention now', isUsed, mentionNow ** 2);
  if (bestRank < Infinity) example.shared('v rank', bucket(bestRank));
  return example;
}
