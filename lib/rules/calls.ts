/** How a model's call is read. Live calls and those in session logs must be read alike, or training learns others. */
import { randomUUID } from 'node:crypto';
import { gateTarget } from '../../mod.ts';
import { canonicalJson, isRecord } from './values.ts';

export { parseArguments } from '../../mod.ts';

export const GATE_TOOL = 'tool_gate';
export const CODE_TOOL = 'run_code';
/** The most of a message or a result that the predictor is given. */
export const MAX_TEXT_LENGTH = 256_000;

export interface Call {
  name: string;
  arguments: unknown;
}

export interface ModelCall extends Call {
  callId: string;
}

/** Equal for calls that differ only in the order of their arguments. */
export function callKey(call: Call): string {
  try {
    return `${call.name} ${canonicalJson(call.arguments)}`;
  } catch {
    // Arguments nested too deep to compare equal nothing, so their call runs as in stock.
    return randomUUID();
  }
}

/** What a `tool_gate` call asks to have run, with the name as written. Undefined for any other call. */
export function writtenTarget(call: Call): Call | undefined {
  if (call.name !== GATE_TOOL || !isRecord(call.arguments)) return undefined;
  // Some models fill in every parameter of `tool_gate`, leaving empty the ones that they do not need.
  const isFiller = ([key, value]: [string, unknown]) =>
    (key === 'query' || key === 'groups') &&
    (value === null || value === '' || (Array.isArray(value) && !value.length));
  return gateTarget(Object.fromEntries(Object.entries(call.arguments).filter((entry) => !isFiller(entry))));
}
