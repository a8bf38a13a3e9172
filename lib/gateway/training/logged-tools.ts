/** Which tools a logged session had. A request declares only the visible ones, so parked ones are gathered from the gate. */
import { GATE_TOOL, parseArguments } from '../../rules/calls.ts';
import { resolveName } from '../../rules/names.ts';
import { fieldsOf, isRecord } from '../../rules/values.ts';
import type { ToolDefinition } from '../predictor/catalog.ts';

/** A line of the gate's description: a group, and its tools without their `mcp__<group>__`. */
const GROUP_LINE = /^([\w.-]+): (.+)$/gm;
/** A lookup is listed with its parameters, as in `get(id, format?)`. */
const SIGNATURE = /\([^()]*\)/g;
/** The gate lists these in full: tools whose short name is taken, and those of its built-in groups that are not MCP. */
const LISTED_IN_FULL = /^(mcp__|dsh_browser_|ig5_)/;

export class LoggedTools {
  /** Those whose full name the log shows, with their parameters where it shows these too. */
  readonly #certain = new Map<string, ToolDefinition>();
  readonly #gateDescriptions = new Set<string>();
  readonly #knownElsewhere: ReadonlySet<string>;
  readonly #resolved = new Map<string, string | undefined>();

  /** `knownElsewhere` holds full names from outside the log. They help with a group that is too large to be listed. */
  constructor(knownElsewhere: ReadonlySet<string>) {
    this.#knownElsewhere = knownElsewhere;
  }

  get definitions(): ToolDefinition[] {
    return [...this.#certain.values()];
  }

  /** Takes a tool as a request or the gate's `find` shows it. */
  addDeclared({ name, description, parameters }: Record<string, unknown>): void {
    if (name === GATE_TOOL) this.#gateDescriptions.add(String(description));
    else if (typeof name === 'string' && isRecord(parameters)) this.#certain.set(name, { name, parameters });
  }

  /** `find` answers with one schema a line. */
  addFound(answer: string): void {
    for (const line of answer.split('\n')) this.addDeclared(fieldsOf(parseArguments(line)));
  }

  /** Takes the name of a direct call that succeeded. */
  addCalled(name: string): void {
    if (!this.#certain.has(name)) this.#certain.set(name, { name });
  }

  /** The one tool that a written name means. Ask only once the whole log has been added. */
  resolve(written: string): string | undefined {
    if (!this.#resolved.has(written)) {
      this.#resolved.set(written, resolveName(this.#names(), written) ?? resolveName(this.#knownElsewhere, written));
    }
    return this.#resolved.get(written);
  }

  *#names(): Iterable<string> {
    yield* this.#certain.keys();
    for (const description of this.#gateDescriptions) {
      for (const [, group, listed = ''] of description.matchAll(GROUP_LINE)) {
        for (const name of listed.replace(SIGNATURE, '').split(' ')) {
          const isFullName = LISTED_IN_FULL.test(name) || this.#certain.has(name) || this.#knownElsewhere.has(name);
          yield isFullName ? name : `mcp__${group}__${name}`;
        }
      }
    }
  }
}
