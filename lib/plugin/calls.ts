/** Tool calls as the model writes them. */
import { randomUUID } from 'node:crypto';
import { canonicalJson, isRecord } from '../common/values.ts';
import type { ContentBlock, ModelRequest } from './host.ts';

export const GATE_TOOL = 'tool_gate';
export const CODE_TOOL = 'run_code';

export interface Call {
  name: string;
  arguments: unknown;
}

export interface ModelCall extends Call {
  callId: string;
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

/** Equal for calls that differ only in the order of their arguments. */
export function callKey(call: Call): string {
  try {
    return `${call.name} ${canonicalJson(call.arguments)}`;
  } catch {
    // Arguments nested too deep to compare equal nothing, so their call runs as in stock.
    return randomUUID();
  }
}

export function isCodeMode(request: ModelRequest): boolean {
  return !!request.tools?.some((tool) => tool.name === CODE_TOOL);
}

export function textBlocks(text: string): ContentBlock[] {
  return [{ type: 'text', text }];
}

export function textOf(content: readonly ContentBlock[]): string {
  return content.flatMap((block) => (block.type === 'text' ? (block.text ?? '') : [])).join('\n');
}
