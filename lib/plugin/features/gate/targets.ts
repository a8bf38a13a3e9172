/** Decides which tool a call through the gate reaches, or why it is refused. It changes nothing, so anyone may ask. */
import { toolsNamed } from '../../../../mod.ts';
import type { Call } from '../../../rules/calls.ts';
import { toolsMeant } from '../../../rules/names.ts';
import { isUnparsed } from '../../../rules/repairs/broken-json.ts';
import { nearestNames } from '../../../rules/suggest.ts';
import { unknownKeys } from '../../../rules/unknown-keys.ts';
import { isRecord } from '../../../rules/values.ts';
import type { ToolSchema } from '../../host/types.ts';
import { schemaText } from './groups.ts';
import type { Briefing, Gated, Table } from './types.ts';

const MAX_NAMED_KEYS = 10;

/** With `tool`, the model is to be given that tool's schema. */
export type Refusal = { kind: 'refused'; reason: string; tool?: ToolSchema };
export type Target = { kind: 'run'; call: Call } | Refusal;

/** A visible tool's full name may also be a parked tool's short name. Said to the gate, it then means either. */
export function toolsAskedFor({ tools, parked }: Table, name: string): ToolSchema[] {
  return [...new Set([...toolsMeant(tools, name), ...toolsNamed(parked, name)])];
}

export function resolveTarget(gated: Gated, written: Call): Target {
  const [tool, ...others] = toolsAskedFor(gated.table, written.name);
  if (!tool) return { kind: 'refused', reason: unknownTool(gated.table, written.name) };
  if (others.length) {
    const names = [tool, ...others].map(({ name }) => name).join(', ');
    return {
      kind: 'refused',
      reason: `Several tools are called "${written.name}". Use a full name, or call it directly: ${names}.`,
    };
  }
  if (!isRecord(written.arguments)) return { kind: 'refused', reason: '"arguments" must be an object.', tool };
  const call = { name: tool.name, arguments: written.arguments };
  return refuseGuessedKeys(gated, call) ?? { kind: 'run', call };
}

/** Once the model has seen the schema, its call goes through as it would in stock. */
export function refuseGuessedKeys({ table, briefing }: Gated, call: Call): Refusal | undefined {
  const tool = table.parkedByName.get(call.name);
  if (!tool || briefing.seenSchemas.has(call.name) || isUnparsed(call.arguments)) return undefined;
  const keys = unknownKeys(tool.parameters, call.arguments).slice(0, MAX_NAMED_KEYS);
  if (!keys.length) return undefined;
  return { kind: 'refused', reason: `Nothing was run: ${call.name} has no parameter ${keys.join(', ')}.`, tool };
}

export function unknownTool({ tools }: Table, name: string): string {
  const names = tools.map((tool) => tool.name);
  return `Unknown tool "${name}". Nearest: ${nearestNames(name, names)}.`;
}

/** The schema as text for a result, noted as sent. */
export function sendSchema(briefing: Briefing, tool: ToolSchema): string {
  briefing.sentSchemas.add(tool.name);
  return schemaText(tool);
}
