/** Puts options for single parameters together into whole calls. */
import { canonicalJson } from '../../rules/values.ts';
import type { Parameter, Tool } from './catalog.ts';
import { hashText, mix } from './hash.ts';
import type { Seen } from './session.ts';
import type { Option } from './value-choice.ts';

const BEAM_WIDTH = 12;
const OPTIONS_PER_PARAMETER = 6;
/** Drafting stops once even the best call is less likely than this. */
const LEAST_LIKELIHOOD = 1e-5;
/** For a call that takes only some of its arguments from one object. */
const PARTIAL_COPY_PENALTY = 0.3;

/** One option for each of a tool's parameters. */
interface Combination {
  options: Option[];
  likelihood: number;
  /** Set when the arguments are the like-named fields of one object. */
  record?: Seen;
}

export interface Draft extends Combination {
  args: Record<string, unknown>;
  key: number;
}

/** A hash of a tool and its exact arguments, in whatever order. */
export function callKey(tool: Tool, args: Record<string, unknown>): number {
  let sum = 0;
  for (const [name, value] of Object.entries(args)) {
    const valueHash = typeof value === 'string' ? ~hashText(value) : hashText(canonicalJson(value));
    sum = (sum + mix(hashText(name), valueHash)) | 0;
  }
  return mix(tool.id, sum);
}

/** The likeliest ways to call a tool, best first. Options are asked for only while a call is still plausible. */
export function draftCalls(tool: Tool, optionsFor: (parameter: Parameter) => Option[]): Draft[] {
  const optionsByParameter: Option[][] = [];
  let beam: Combination[] = [{ options: [], likelihood: 1 }];
  for (const parameter of tool.parameters) {
    const options = optionsFor(parameter);
    optionsByParameter.push(options);
    beam = extend(beam, options.slice(0, OPTIONS_PER_PARAMETER));
    if ((beam[0]?.likelihood ?? 0) < LEAST_LIKELIHOOD) return [];
  }
  const drafts = new Map<number, Draft>();
  for (const { options, likelihood, record } of bestFirst([...recordCopies(optionsByParameter), ...beam])) {
    const given = options.filter(({ text }) => text !== undefined);
    const args = Object.fromEntries(given.map(({ parameter, argument }) => [parameter.name, argument]));
    const key = callKey(tool, args);
    if (!drafts.has(key)) drafts.set(key, { options, likelihood, record, args, key });
  }
  return [...drafts.values()];
}

function extend(beam: Combination[], additions: Option[]): Combination[] {
  const longer: Combination[] = [];
  for (const { options, likelihood } of beam) {
    for (const option of additions) {
      longer.push({ options: [...options, option], likelihood: likelihood * option.probability });
    }
  }
  return bestFirst(longer).slice(0, BEAM_WIDTH);
}

/** Calls that copy two or more arguments from one object, such as the owner and the name of a listed repository. */
function recordCopies(optionsByParameter: Option[][]): Combination[] {
  if (optionsByParameter.length < 2) return [];
  const records = new Map<unknown, Seen>();
  for (const { parameter, value } of optionsByParameter.flat()) {
    for (const place of value?.places ?? []) {
      if (place.labels.some(({ field }) => field === parameter.nameId)) records.set(place.labels, place);
    }
  }
  return bestFirst([...records.values()].flatMap((record) => copyOf(record, optionsByParameter) ?? [])).slice(
    0,
    BEAM_WIDTH,
  );
}

function copyOf(record: Seen, optionsByParameter: Option[][]): Combination | undefined {
  const options: Option[] = [];
  let copied = 0;
  let product = 1;
  for (const choices of optionsByParameter) {
    const label = record.labels.find(({ field }) => field === choices[0]?.parameter.nameId);
    const option = label ? choices.find(({ text }) => text === label.text) : choices[0];
    if (!option) return undefined;
    options.push(option);
    copied += label ? 1 : 0;
    product *= option.probability;
  }
  if (copied < 2) return undefined;
  // The fields of an object are chosen together, so they count as one choice.
  const isPartial = copied < options.filter(({ text }) => text !== undefined).length;
  return { options, record, likelihood: product ** (1 / copied) * (isPartial ? PARTIAL_COPY_PENALTY : 1) };
}

function bestFirst(combinations: Combination[]): Combination[] {
  return combinations.sort((a, b) => b.likelihood - a.likelihood);
}
