/** Reads the plugin's row: fills in defaults, and names the key, the rule and the value for anything wrong. */

import { nearestNames } from '../rules/suggest.ts';
import { isRecord } from '../rules/values.ts';

type Rule<Value> = (value: unknown, path: string) => Value;

function refuse(path: string, rule: string, value: unknown): never {
  const received = typeof value === 'number' ? String(value) : JSON.stringify(value);
  throw new Error(`${path} must be ${rule}, received ${received?.slice(0, 100)}`);
}

/** YAML gives null for a key with nothing after it. */
const optional =
  <Value, Fallback>(rule: Rule<Value>, fallback: Fallback): Rule<Value | Fallback> =>
  (value, path) =>
    value === undefined || value === null ? fallback : rule(value, path);

const oneOf = <const Value>(...choices: [Value, ...Value[]]): Rule<Value> =>
  optional(
    (value, path) => choices.find((choice) => choice === value) ?? refuse(path, choices.join(' or '), value),
    choices[0],
  );

const integer = (fallback: number, least: number, most: number): Rule<number> =>
  optional(
    (value, path) =>
      typeof value === 'number' && Number.isInteger(value) && value >= least && value <= most
        ? value
        : refuse(path, `a whole number from ${least} to ${most}`, value),
    fallback,
  );

const text =
  (shape: RegExp, rule: string): Rule<string> =>
  (value, path) =>
    typeof value === 'string' && shape.test(value) ? value : refuse(path, rule, value);

const listOf = (item: Rule<string>): Rule<string[]> =>
  optional((value, path) => {
    if (Array.isArray(value)) return value.map((entry, index) => item(entry, `${path}[${index}]`));
    return typeof value === 'string' ? [item(value, path)] : refuse(path, 'a list', value);
  }, []);

const mapOf = <Value>(key: Rule<string>, item: Rule<Value>): Rule<Record<string, Value>> =>
  optional((value, path) => {
    const entries = Object.entries(isRecord(value) ? value : refuse(path, 'a mapping', value));
    return Object.fromEntries(
      entries.map(([name, entry]) => [key(name, `a key of ${path}`), item(entry, `${path}.${name}`)]),
    );
  }, {});

const section =
  <Shape>(rules: { [Key in keyof Shape]: Rule<Shape[Key]> }): Rule<Shape> =>
  (value, path) => {
    const given = value ?? {};
    if (!isRecord(given)) return refuse(path, 'a mapping', value);
    const known = Object.keys(rules);
    const unknown = Object.keys(given).find((key) => !known.includes(key));
    if (unknown !== undefined) {
      const received = isRecord(given[unknown]) ? 'a mapping' : JSON.stringify(given[unknown])?.slice(0, 100);
      throw new Error(
        `${path}.${unknown} is not a known key (nearest: ${nearestNames(unknown, known)}), received ${received}`,
      );
    }
    const entries = Object.entries<Rule<unknown>>(rules).map(([key, rule]) => [
      key,
      rule(given[key], `${path}.${key}`),
    ]);
    return Object.fromEntries(entries) as Shape;
  };

/** A section that is switched off reads as undefined. */
const switchable =
  <Value>(rule: Rule<Value>): Rule<Value | undefined> =>
  (value, path) => {
    if (value === false) return undefined;
    const given = value === true ? {} : (value ?? {});
    return isRecord(given) ? rule(given, path) : refuse(path, 'a mapping or false', value);
  };

/** An environment can hold secrets, so only the kind of a wrong value is reported. */
const environment: Rule<Record<string, string>> = (value, path) => {
  if (value === undefined || value === null) return {};
  if (!isRecord(value)) throw new Error(`${path} must be a mapping, received a value of type ${typeof value}`);
  for (const [name, entry] of Object.entries(value)) {
    if (typeof entry === 'string') continue;
    throw new Error(`${path}.${name} must be text (put it in quotes), received a value of type ${typeof entry}`);
  }
  return value as Record<string, string>;
};

const DAY_MS = 86_400_000;
const flag = oneOf(true, false);
const name = text(/^[^\s,*]+$/, 'a name without spaces, commas or *');
const patterns = listOf(text(/^(?!$)(?!!)[^\s,*]*\*?$/, 'a tool name, or a prefix ending in *'));
const signedPatterns = listOf(text(/^(?!!?$)[^\s,*]*\*?$/, 'a tool name, or a prefix ending in *, with ! to exclude'));
const groupSection = section({ tools: patterns, sections: listOf(text(/./, 'a section name')) });
const group: typeof groupSection = (value, path) =>
  isRecord(value) ? groupSection(value, path) : { tools: patterns(value, path), sections: [] };
const parked: Rule<'auto' | string[]> = (value, path) =>
  value === undefined || value === 'auto' ? 'auto' : listOf(name)(value === '' ? [] : value, path);
const program = optional(
  section({
    command: text(/\S/, 'a program name or path'),
    args: listOf(text(/^/, 'text (put it in quotes)')),
    cwd: optional(text(/\S/, 'a folder'), undefined),
    env: environment,
  }),
  undefined,
);

const config = section({
  readOnly: signedPatterns,
  language: oneOf('auto', 'en', 'zh'),
  loop: switchable(
    section({
      maxParallelToolCalls: integer(10, 1, 1000),
      enableStreamingTools: flag,
      enablePathAwareBarrier: flag,
      enableSteeringSoftInterrupt: flag,
      interruptible: patterns,
      maxTransientRetries: integer(2, 0, 100),
      dsml: oneOf<'safe' | 'all' | false>('safe', 'all', false),
      overlapDeclaredReads: flag,
      repair: flag,
      silenceTimeoutMs: integer(60_000, 0, DAY_MS),
    }),
  ),
  connection: switchable(section({ keepAlive: flag, earlyUpload: oneOf(false, true) })),
  gate: switchable(section({ parked, groups: mapOf(name, group) })),
  prefetch: switchable(
    section({
      mode: oneOf('interceptor', 'tools', 'both', 'probe'),
      tools: signedPatterns,
      maxGuesses: integer(3, 0, 100),
      minLatencyMs: integer(100, 0, DAY_MS),
      predictor: oneOf('learned', 'markov'),
      sidecar: program,
      upstream: program,
      toolPrefix: optional(text(/^[\w-]{0,32}$/, 'up to 32 letters, digits, _ or -'), ''),
      initTimeoutMs: integer(60_000, 1, DAY_MS),
      callTimeoutMs: integer(120_000, 1, DAY_MS),
      autoModelSwap: flag,
    }),
  ),
});

export type Config = ReturnType<typeof config>;
export type LoopConfig = NonNullable<Config['loop']>;
export type ConnectionConfig = NonNullable<Config['connection']>;
export type GateConfig = NonNullable<Config['gate']>;
export type PrefetchConfig = NonNullable<Config['prefetch']>;

/** Throws on the first wrong value or unknown key. */
export function parseConfig(row: unknown): Config {
  return config(row, 'config');
}
