/** Picks MCP's `tools/list` requests and their answers out of other traffic. Nothing here throws on bad input. */
import { type McpTool, splitLines } from '../../mod.ts';
import { parseArguments } from './calls.ts';
import { isRecord } from './values.ts';

/** A request for a list and an error are short, so a longer message is not searched for either. */
const SHORT_MESSAGE_LENGTH = 65_536;
const MAX_LIST_LENGTH = 64e6;

export interface ListRequest {
  id: unknown;
  isFirstPage: boolean;
}

/** One message a line (stdio), server-sent events, or one message as the whole body. */
export type Framing = 'lines' | 'events' | 'body';

export interface ListAnswer {
  kind: 'whole' | 'partial' | 'failed';
  /** Those of this page and the pages before it. */
  tools: McpTool[];
}

export function listRequestIn(text: unknown): ListRequest | undefined {
  if (typeof text !== 'string' || text.length > SHORT_MESSAGE_LENGTH || !text.includes('"tools/list"')) return;
  const message = parseArguments(text);
  if (!isRecord(message) || message.method !== 'tools/list') return;
  return { id: message.id, isFirstPage: !isRecord(message.params) || message.params.cursor === undefined };
}

/** Returns a function to feed the server's bytes to, and to call with none at their end. Answers at most once. */
export function readListAnswer(
  request: ListRequest,
  framing: Framing,
  earlierPages: readonly McpTool[],
  onAnswer: (answer: ListAnswer) => void,
): (bytes?: Uint8Array) => void {
  let isAnswered = false;
  const onMessage = (text: string) => {
    if (isAnswered || (text.length > SHORT_MESSAGE_LENGTH && !text.includes('"tools"'))) return;
    const message = [parseArguments(text)].flat().find((item) => isAnswerTo(request, item));
    if (!isRecord(message)) return;
    isAnswered = true;
    const { tools, nextCursor } = isRecord(message.result) ? message.result : ({} as Record<string, unknown>);
    if (!Array.isArray(tools) || !tools.every((tool) => typeof tool?.name === 'string')) {
      return onAnswer({ kind: 'failed', tools: [] });
    }
    onAnswer({
      kind: nextCursor ? 'partial' : 'whole',
      tools: request.isFirstPage ? tools : earlierPages.concat(tools),
    });
  };
  const feed = splitLines(framing === 'events' ? eventsOf(onMessage) : onMessage, () => {}, MAX_LIST_LENGTH);
  const decoder = new TextDecoder();
  return (bytes) => {
    if (isAnswered) return;
    const text = decoder.decode(bytes, { stream: true });
    if (!bytes) feed('\n');
    // In JSON a raw line break is only ever white space, so a body can be made one line.
    else feed(framing === 'body' ? text.replaceAll('\n', ' ') : text);
  };
}

/** A server numbers its own requests, so a message with a method is no answer even if its id is the same. */
function isAnswerTo({ id }: ListRequest, message: unknown): boolean {
  return isRecord(message) && message.method === undefined && String(message.id) === String(id);
}

function eventsOf(onData: (data: string) => void): (line: string) => void {
  let data = '';
  return (line) => {
    if (line.startsWith('data:') && data.length <= MAX_LIST_LENGTH) data += line.slice('data:'.length);
    if (line !== '' && line !== '\r') return;
    onData(data);
    data = '';
  };
}
