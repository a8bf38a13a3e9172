/** Finds arguments that a tool's schema does not have. Most servers ignore those, and answer another question. */
import { isRecord } from './values.ts';

/** With any of these, `properties` is not the whole list of keys. */
const ALLOWS_OTHER_KEYS = ['additionalProperties', 'patternProperties', 'allOf', 'anyOf', 'oneOf', '$ref', 'then'];

/** The paths of the keys in `value` that `schema` does not describe, such as `filter.state`. */
export function unknownKeys(schema: unknown, value: unknown, path = ''): string[] {
  if (!isRecord(schema)) return [];
  if (Array.isArray(value)) return [...new Set(value.flatMap((item) => unknownKeys(schema.items, item, path)))];
  const { properties } = schema;
  if (!isRecord(properties) || !isRecord(value)) return [];
  // A tool with no properties takes no arguments, but a parameter with none takes any object.
  const isOpen = ALLOWS_OTHER_KEYS.some((keyword) => schema[keyword]) || (!!path && !Object.keys(properties).length);
  return Object.entries(value).flatMap(([key, item]) => {
    if (Object.hasOwn(properties, key)) return unknownKeys(properties[key], item, `${path}${key}.`);
    return isOpen ? [] : `${path}${key}`;
  });
}
