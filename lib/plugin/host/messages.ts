/** Reads and builds dsh's requests, responses and messages. */
import { randomUUID } from 'node:crypto';
import { CODE_TOOL } from '../../rules/calls.ts';
import type { ContentBlock, Finish, Message, ModelRequest } from './types.ts';

export const PACKAGE_NAME = 'dsh-slipstream';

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

/** A message from us to the model. From 0.1.7 the shared source kind `plugin` is refused. */
export function notice(summary: string, text: string): Message {
  const source = { kind: PACKAGE_NAME, form: 'notice', summary };
  const message = { id: randomUUID(), role: 'user', content: [{ type: 'text', text }], source };
  return message;
}
