/** Checks a value against the small part of JSON Schema in which the gateway describes its inputs and traces. */
import { fieldsOf, isRecord, isTextList } from './values.ts';

export type Schema = {
  type: 'object' | 'array' | 'string' | 'integer' | 'number' | 'boolean';
  description?: string;
  properties?: Record<string, Schema>;
  required?: string[];
  /** The schema of every property, for an object used as a map. */
  additionalProperties?: Schema;
  items?: Schema;
  maxItems?: number;
  minLength?: number;
  maxLength?: number;
  minimum?: number;
  maximum?: number;
};

const TYPES: Record<Schema['type'], [description: string, test: (value: unknown) => boolean]> = {
  object: ['an object', isRecord],
  array: ['a list', Array.isArray],
  string: ['a string', (value) => typeof value === 'string'],
  integer: ['a whole number', Number.isInteger],
  number: ['a number', Number.isFinite],
  boolean: ['true or false', (value) => typeof value === 'boolean'],
};

/**
 * Throws an error that gives the path, the rule and what was received; of text, only its length.
 * An optional property may be null, which is how Python clients leave one out.
 */
export function check(value: unknown, schema: Schema, path = ''): void {
  const demand = (holds: boolean, rule: string) => {
    if (!holds) throw new Error(`${path || 'the value'} must ${rule}, received ${describe(value)}`);
  };
  const [description, isOfType] = TYPES[schema.type];
  demand(isOfType(value), `be ${description}`);
  if (typeof value === 'string') {
    demand(value.length >= (schema.minLength ?? 0), 'not be empty');
    demand(value.length <= (schema.maxLength ?? Infinity), `be at most ${schema.maxLength} characters`);
  } else if (typeof value === 'number') {
    demand(value >= (schema.minimum ?? -Infinity), `be at least ${schema.minimum}`);
    demand(value <= (schema.maximum ?? Infinity), `be at most ${schema.maximum}`);
  } else if (Array.isArray(value)) {
    demand(value.length <= (schema.maxItems ?? Infinity), `have at most ${schema.maxItems} items`);
    for (const [index, item] of value.entries()) if (schema.items) check(item, schema.items, `${path}[${index}]`);
  } else if (isRecord(value)) {
    for (const key of Object.keys(schema.properties ?? value)) {
      const property = schema.properties?.[key] ?? schema.additionalProperties;
      const isLeftOut = (value[key] ?? null) === null && !schema.required?.includes(key);
      if (property && !isLeftOut) check(value[key], property, path ? `${path}.${key}` : key);
    }
  }
}

/** The `required` list of anyone's JSON Schema, which may be missing or malformed. */
export function requiredKeysOf(schema: unknown): string[] {
  const { required } = fieldsOf(schema);
  return isTextList(required) ? required : [];
}

function describe(value: unknown): string {
  if (typeof value === 'string') return `a string of ${value.length} characters`;
  if (Array.isArray(value)) return `a list of ${value.length}`;
  if (value === undefined) return 'nothing';
  return isRecord(value) ? 'an object' : String(value);
}
