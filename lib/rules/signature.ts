/** Writes a tool's parameters in as few characters as still let a model call it, such as `(owner, repo, page?)`. */
import { wordsOf } from './lookup-names.ts';
import { requiredKeysOf } from './schema.ts';
import { isRecord } from './values.ts';

/** The type that a parameter's name gives away, tried in order on its words. Any other name suggests a string. */
const SUGGESTED_TYPES: [words: RegExp, type: string][] = [
  [/^(is|has|include) /, 'bool'],
  [/^(max|min|num) |\b(number|count|limit|offset|size|page|depth|idx|index|timeout|ms)$/, 'number'],
];
/** Longer lists of values are left to the schema, which comes with the error if the model guesses wrong. */
const MAX_CHOICES_LENGTH = 16;

export function signatureOf(inputSchema: Record<string, unknown>): string {
  const { properties } = inputSchema;
  const required = requiredKeysOf(inputSchema);
  const parameters = Object.entries(isRecord(properties) ? properties : {}).map(([name, schema]) => {
    const type = typeOf(schema);
    const suggested = SUGGESTED_TYPES.find(([words]) => words.test(wordsOf(name)))?.[1] ?? 'string';
    return `${asWord(name)}${required.includes(name) ? '' : '?'}${type === suggested ? '' : `:${type}`}`;
  });
  return `(${parameters.join(', ')})`;
}

function typeOf(schema: unknown, depth = 0): string {
  if (!isRecord(schema) || depth > 3) return 'any';
  const choices = Array.isArray(schema.enum) ? schema.enum.map((value) => asWord(String(value))).join('|') : '';
  if (choices) return choices.length <= MAX_CHOICES_LENGTH ? choices : 'enum';
  const variants = schema.anyOf ?? schema.oneOf;
  const types = Array.isArray(variants)
    ? variants.filter((variant) => variant?.type !== 'null').map((variant) => typeOf(variant, depth + 1))
    : [schema.type].flat().map((type) => nameOfType(type, schema.items, depth));
  return [...new Set(types)].filter((type) => type !== 'null').join('|') || 'any';
}

function nameOfType(type: unknown, items: unknown, depth: number): string {
  if (type === 'integer') return 'number';
  if (type === 'boolean') return 'bool';
  if (type !== 'array') return typeof type === 'string' ? asWord(type) : 'any';
  const item = typeOf(items, depth + 1);
  return item.includes('|') ? 'array' : `${item}[]`;
}

/** A server's text must not be able to start a line of its own in the listing. */
function asWord(text: string): string {
  return /\s/.test(text) ? JSON.stringify(text) : text;
}
