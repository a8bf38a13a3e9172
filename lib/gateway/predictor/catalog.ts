/** The live tools: which may be guessed, and what arguments each takes. */
import { requiredKeysOf } from '../../rules/schema.ts';
import { canonicalJson, fieldsOf, isRecord } from '../../rules/values.ts';
import { hashText, mix } from './hash.ts';
import type { Model } from './model.ts';
import { nameWords } from './words.ts';

export const MAX_NAME_LENGTH = 256;
const MAX_PARAMETERS = 32;
const MAX_CHOICES = 16;
const MAX_UNDECLARED_TOOLS = 2000;

export interface ToolDefinition {
  name: string;
  description?: string;
  parameters?: Record<string, unknown>;
  prefetch?: boolean;
}

export interface Parameter {
  name: string;
  /** A hash of the tool's name and this one. */
  id: number;
  /** A hash of this name alone, which tools have in common. */
  nameId: number;
  words: number[];
  isRequired: boolean;
  type: string | undefined;
  itemType: string | undefined;
  /** The values that the schema itself offers. */
  choices: unknown[];
}

export interface Tool {
  name: string;
  id: number;
  parameters: Parameter[];
}

interface Entry {
  definition: ToolDefinition;
  schema: number | undefined;
  /** Built on first use: of thousands of tools, few are ever called. */
  tool?: Tool;
}

export class Catalog {
  #live = new Map<string, Entry>();
  /** Tools that were called without being registered. */
  readonly #undeclared = new Map<string, Entry>();

  /** Returns the names of the tools that differ from the last catalog. If it throws, that catalog stays. */
  replace(definitions: ToolDefinition[]): { added: string[]; removed: string[]; updated: string[] } {
    const before = this.#live;
    const updated = new Set<string>();
    const after = new Map<string, Entry>();
    for (const definition of definitions) {
      const { name, parameters } = definition;
      const old = before.get(name);
      const schema = parameters ? hashText(canonicalJson(parameters)) : undefined;
      after.set(name, { definition, schema, tool: old?.schema === schema ? old?.tool : undefined });
      if (old && (old.schema !== schema || differ(old.definition, definition))) updated.add(name);
    }
    this.#live = after;
    return {
      added: [...this.#live.keys()].filter((name) => !before.has(name)),
      removed: [...before.keys()].filter((name) => !this.#live.has(name)),
      updated: [...updated],
    };
  }

  isLive(name: string): boolean {
    return this.#live.has(name);
  }

  mayGuess(name: string): boolean {
    return this.#live.get(name)?.definition.prefetch === true;
  }

  schemaOf(name: string): number | undefined {
    return this.#live.get(name)?.schema;
  }

  get(name: string): Tool | undefined {
    const entry = this.#live.get(name) ?? this.#undeclared.get(name);
    if (entry) entry.tool ??= toolOf(entry.definition);
    return entry?.tool;
  }

  /** Returns the tool that a call names. A tool or an argument that was not declared is added first, in memory only. */
  addFromCall(name: string, args: Record<string, unknown>): Tool {
    if (!this.get(name)) {
      if (this.#undeclared.size >= MAX_UNDECLARED_TOOLS) this.#undeclared.clear();
      this.#undeclared.set(name, { definition: { name }, schema: undefined });
    }
    const tool = this.get(name) as Tool;
    for (const [key, value] of Object.entries(args)) {
      if (tool.parameters.length >= MAX_PARAMETERS) break;
      if (key.length > MAX_NAME_LENGTH || tool.parameters.some((parameter) => parameter.name === key)) continue;
      const schema = Array.isArray(value)
        ? { type: 'array', items: { type: typeof value[0] } }
        : { type: typeof value };
      tool.parameters.push(parameterOf(tool.id, key, schema, false));
    }
    return tool;
  }

  driftFrom({ tools: known }: Model) {
    const live = [...this.#live.keys()];
    const hasChanged = (name: string) => {
      const learned = known.get(name)?.schema;
      return learned !== undefined && learned !== this.schemaOf(name);
    };
    return {
      live: live.length,
      known: known.size,
      untrained: live.filter((name) => !known.has(name)),
      missing: [...known.keys()].filter((name) => !this.isLive(name)),
      changed: live.filter(hasChanged),
    };
  }
}

function differ(a: ToolDefinition, b: ToolDefinition): boolean {
  return a.description !== b.description || !a.prefetch !== !b.prefetch;
}

function toolOf({ name, parameters }: ToolDefinition): Tool {
  const id = hashText(name);
  const required = requiredKeysOf(parameters);
  const properties = Object.entries(fieldsOf(parameters?.properties));
  return {
    name,
    id,
    parameters: properties
      .map(([key, schema]) => parameterOf(id, key, fieldsOf(schema), required.includes(key)))
      .sort((a, b) => Number(b.isRequired) - Number(a.isRequired))
      .slice(0, MAX_PARAMETERS),
  };
}

function parameterOf(toolId: number, name: string, schema: Record<string, unknown>, isRequired: boolean): Parameter {
  const type = typeOf(schema);
  const nameId = hashText(name);
  const listed: unknown[] = Array.isArray(schema.enum) ? schema.enum : type === 'boolean' ? [true, false] : [];
  const choices = [...new Set([schema.const, schema.default, ...listed])].filter((choice) => choice !== undefined);
  return {
    name,
    id: mix(toolId, nameId),
    nameId,
    words: nameWords(name),
    isRequired,
    type,
    itemType: typeOf(schema.items),
    choices: choices.slice(0, MAX_CHOICES),
  };
}

/** The one type that a schema allows besides null, if there is just one. */
function typeOf(schema: unknown): string | undefined {
  if (!isRecord(schema)) return undefined;
  const listed = Array.isArray(schema.anyOf) ? schema.anyOf.map((option) => option?.type) : [schema.type].flat();
  const types = listed.filter((type) => type !== 'null');
  return types.length === 1 && typeof types[0] === 'string' ? types[0] : undefined;
}
