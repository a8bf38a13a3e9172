/** Tool calls as the model writes them. */

import { randomUUID } from 'node:crypto';
import type { Call } from '../common/calls.ts';
import { canonicalJson } from '../common/values.ts';
import type { ContentBlock, Finish, ModelRequest } from './host.ts';

export { type Call, GATE_TOOL, parseArguments, writtenTarget } from '../common/calls.ts';

export const CODE_TOOL = 'run_code';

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

/** Only then does the loop run the response's calls. */
export function endedNormally({ reason }: Finish): boolean {
  return reason.kind === 'stop' || reason.kind === 'tool-calls';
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
