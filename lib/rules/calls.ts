/** How a model's call is read. Live calls and those in session logs must be read alike, or training learns others. */
import { randomUUID } from 'node:crypto';
import { canonicalJson, isRecord } from './values.ts';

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

/** As the loop does it: no text means no arguments, and text that is not JSON stays text. */
export function parseArguments(raw: string): unknown {
  try {
    return raw ? JSON.parse(raw) : {};
  } catch {
    return raw;
  }
}

/** What a `tool_gate` call asks to have run. Undefined for any other call. */
export function writtenTarget({ name, arguments: args }: Call): Call | undefined {
  if (name !== GATE_TOOL || !isRecord(args) || args.action !== 'call' || typeof args.tool !== 'string')
    return undefined;
  const inner = args.arguments ?? {};
  return { name: args.tool, arguments: typeof inner === 'string' ? parseArguments(inner) : inner };
}
