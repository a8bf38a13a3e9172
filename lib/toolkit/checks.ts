/** Checks on what callers pass in. Each error names the action, the rule and the value received. */
import { inspect } from 'node:util';

export const LIST = 'a list';
export const OBJECT = 'an object';
export const FUNCTION = 'a function';
export const STRING = 'a string';

/** In the words of an error message, such as `a string`. `null` is not `an object`. */
export const typeOf = (value: unknown): string =>
  Array.isArray(value) ? LIST : value && typeof value === 'object' ? OBJECT : `a ${typeof value}`;

/** Throws unless the rule `holds`. By default the rule is a type, as `typeOf` words it. */
export const check = (action: string, name: string, value: unknown, rule = LIST, holds = typeOf(value) === rule) => {
  if (!holds) throw RangeError(`Cannot ${action}: ${name} must be ${rule}, received ${inspect(value)}`);
};

export const checkOneOf = (action: string, name: string, value: unknown, allowed: readonly unknown[]): void =>
  check(action, name, value, allowed.join(' or '), allowed.includes(value));

export const checkAtLeast = (action: string, name: string, value: number, least: number): void =>
  check(action, name, value, `at least ${least}`, value >= least);
