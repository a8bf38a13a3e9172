/** Reads and builds dsh's requests, responses and messages. */
import { randomUUID } from 'node:crypto';
import { CODE_TOOL } from '../../rules/calls.ts';
import type { Chunk, ContentBlock, Finish, Message, ModelRequest, Session, ToolResult } from './types.ts';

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

export function errorResult(message: string): ToolResult {
  return { isError: true, error: { message }, content: textBlocks(`Error: ${message}`) };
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

/** The texts of our messages that the model can still see. */
export function noticesIn(session: Session): string[] {
  return session
    .deriveMessages()
    .flatMap(({ source, content }) => (source.kind === PACKAGE_NAME ? textOf(content) : []));
}

/** Another plugin may ask the model under a session's id. Only the loop offers tools, or freezes its requests. */
export function isLoopRequest(request: ModelRequest): boolean {
  return !request.purpose && (!!request.tools?.length || Object.isFrozen(request));
}

/** The text of each message that the model did not write. In rc.8 a tool's result is a block within a user message. */
export function textsFromOthers({ messages }: ModelRequest): string[] {
  const allText = (block: ContentBlock & { content?: readonly ContentBlock[] }): string =>
    block.text ?? block.content?.map(allText).join('\n') ?? '';
  return messages.flatMap(({ role, content }) => (role === 'assistant' ? [] : content.map(allText).join('\n')));
}

export function callIdsIn({ messages }: ModelRequest): Set<unknown> {
  const ids = new Set<unknown>();
  for (const { content } of messages) {
    for (const block of content) if (block.type === 'tool-call' && 'id' in block) ids.add(block.id);
  }
  return ids;
}

export type NewBlock =
  { type: 'text' | 'reasoning'; text: string } | { type: 'tool-call'; id: string; name: string; arguments: string };

/** The chunks that add these blocks to a response, from `firstIndex` on, and then finish it. */
export function finishWith(blocks: readonly NewBlock[], firstIndex: number, finish: Finish): Chunk[] {
  const chunks = blocks.flatMap((block, position): Chunk[] => {
    const index = firstIndex + position;
    return [
      { type: 'block-start', index, blockType: block.type },
      block.type === 'tool-call'
        ? { type: 'tool-call-delta', index, id: block.id, name: block.name, argumentsDelta: block.arguments }
        : { type: `${block.type}-delta`, index, text: block.text },
      { type: 'block-end', index, block },
    ];
  });
  // dsh discards the replay state, thinking signatures included, unless it has one entry per block.
  const entries = blocks.length && finish.replayState?.blocks?.concat(blocks.map(({ type }) => ({ type })));
  return [...chunks, entries ? { ...finish, replayState: { ...finish.replayState, blocks: entries } } : finish];
}
