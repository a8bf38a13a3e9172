/** Mends a call's arguments where the tool's schema allows exactly one reading. Anything doubtful is left alone. */
import { CODE_TOOL, parseArguments } from '../calls.ts';
import { requiredKeysOf } from '../schema.ts';
import { isRecord } from '../values.ts';

type Fields = Record<string, unknown>;

export interface Tool {
  name: string;
  parameters: Fields;
}

const WRAPPER = /^(arguments?|args|(tool_)?input|parameters|params|properties|kwargs)$/;
const ABOUT_PERMISSIONS = /sandbox|permission|justification|approv|privileg|escalat|sudo/i;
/** dsh's tools whose `description` only labels the call, and the argument that a label can be taken from. */
const LABEL_SOURCES = new Map([
  ['bash', 'command'],
  ['pwsh', 'command'],
  [CODE_TOOL, 'code'],
  ['subagent', 'prompt'],
  ['subagent_fork', 'prompt'],
]);
const LABEL_LENGTH = 60;
const MAX_WRAPPERS = 3;
/** Stands for a value that cannot be read as its schema asks. */
const UNFIT = Symbol('unfit');

/** The mended arguments. Undefined if they need no mending, or would still not fit the schema after it. */
export function mendArguments(tool: Tool, written: unknown): Fields | undefined {
  let args = written;
  for (let depth = 0; depth < MAX_WRAPPERS; depth++) args = unwrap(tool, args);
  if (!isRecord(args)) return undefined;
  // Taking off the wrapper would turn a call that fails into one that asks for more rights.
  if (args !== written && Object.keys(args).some((key) => ABOUT_PERMISSIONS.test(key))) return undefined;
  const mended = fitFields(withLabel(tool, args), tool.parameters);
  return mended === UNFIT || mended === written ? undefined : mended;
}

function unwrap({ name, parameters }: Tool, args: unknown): unknown {
  if (typeof args === 'string') return parseArguments(args);
  if (Array.isArray(args) && args.length === 1) return args[0];
  const { properties, additionalProperties } = parameters;
  if (!isRecord(args) || !isRecord(properties)) return args;
  const isDeclared = (key: string) => Object.hasOwn(properties, key);
  const wrapper = Object.keys(args).find((key) => !isDeclared(key) && (WRAPPER.test(key) || key === name));
  if (wrapper === undefined) return args;
  // A tool that takes any key may be meant to get this one.
  if (additionalProperties && requiredKeysOf(parameters).every((key) => key in args)) return args;
  const { [wrapper]: wrapped, ...beside } = args;
  if (beside.name === name && !isDeclared('name')) delete beside.name;
  const inner = parseArguments(wrapped);
  if (!isRecord(inner) || !Object.keys(beside).every(isDeclared)) return args;
  const belongs = (key: string) => (isDeclared(key) || WRAPPER.test(key)) && !(key in beside);
  return Object.keys(inner).every(belongs) ? { ...beside, ...inner } : args;
}

/** The label is the start of what will run, so an approval prompt that shows it cannot mislead. */
function withLabel({ name, parameters }: Tool, args: Fields): Fields {
  const source = args[LABEL_SOURCES.get(name) ?? ''];
  const isMissing = !String(args.description ?? '').trim() && requiredKeysOf(parameters).includes('description');
  if (!isMissing || typeof source !== 'string') return args;
  const characters = [
    ...source
      .trim()
      .slice(0, LABEL_LENGTH * 4)
      .replaceAll(/\s+/g, ' '),
  ];
  const description = characters.slice(0, LABEL_LENGTH).join('') + (characters.length > LABEL_LENGTH ? '…' : '');
  return { ...args, description };
}

/** Each `fit` function returns the very value that it was given if nothing in it changes. */
function fit(value: unknown, schema: unknown): unknown {
  if (!isRecord(schema)) return value;
  const choices = choicesOf(schema);
  const taking = (candidate: unknown) => choices.filter((choice) => takes(choice, candidate));
  const read = taking(value).length || typeof value !== 'string' ? value : readString(value, choices);
  const [only, ...others] = taking(read);
  if (!only) return UNFIT;
  if (others.length) return read;
  if (isRecord(read)) return fitFields(read, only);
  if (!Array.isArray(read)) return read;
  const items = read.map((item) => fit(item, only.items));
  if (items.includes(UNFIT)) return UNFIT;
  return items.every((item, position) => item === read[position]) ? read : items;
}

function fitFields(fields: Fields, schema: Fields): Fields | typeof UNFIT {
  const required = requiredKeysOf(schema);
  const properties = isRecord(schema.properties) ? schema.properties : {};
  if (!required.every((key) => key in fields)) return UNFIT;
  let fitted = fields;
  for (const [key, value] of Object.entries(fields)) {
    const read = fit(value, properties[key]);
    if (read === value) continue;
    if (ABOUT_PERMISSIONS.test(key)) return UNFIT;
    const isLeftOut = read === UNFIT && (value === null || value === 'null') && !required.includes(key);
    if (read === UNFIT && !isLeftOut) return UNFIT;
    if (fitted === fields) fitted = { ...fields };
    if (isLeftOut) delete fitted[key];
    else fitted[key] = read;
  }
  return fitted;
}

/** Reads a string that stands where the schema takes none. */
function readString(text: string, choices: readonly Fields[]): unknown {
  const trimmed = text.trim();
  const parsed = trimmed && parseArguments(/^(true|false)$/i.test(trimmed) ? trimmed.toLowerCase() : trimmed);
  if (!losesDigits(parsed) && choices.some((choice) => takes(choice, parsed))) return parsed;
  // With a separator or a bracket in it, the text could be one item or several.
  const isOneItem = trimmed && parsed !== null && !/[,，、;\n[\]]/.test(trimmed);
  const takesTexts = choices.some(({ items }) => isRecord(items) && items.type === 'string');
  return isOneItem && takesTexts ? [text] : text;
}

/** An id of twenty digits comes out of the JSON parser as another number. */
function losesDigits(value: unknown): boolean {
  if (typeof value === 'number') return Math.abs(value) > Number.MAX_SAFE_INTEGER;
  return typeof value === 'object' && value !== null && Object.values(value).some(losesDigits);
}

function choicesOf(schema: Fields): Fields[] {
  const choices = schema.anyOf ?? schema.oneOf;
  if (!Array.isArray(choices) || schema.type) return [schema];
  return choices.flatMap((choice) => (isRecord(choice) ? choicesOf(choice) : {}));
}

/** A schema that names no type, such as a `$ref`, takes anything, so nothing under it is changed. */
function takes(schema: Fields, value: unknown): boolean {
  if (schema.type === undefined) return true;
  const types = [schema.type].flat();
  if (value === null) return types.includes('null') || schema.nullable === true || schema.default === null;
  if (Array.isArray(value)) return types.includes('array');
  return types.includes(typeof value) || (Number.isInteger(value) && types.includes('integer'));
}
