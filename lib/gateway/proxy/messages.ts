/** The little that the proxy reads in MCP messages. It never rewrites one from its parsed form, which would lose digits. */
import { fieldsOf, isRecord, recordsIn } from '../../rules/values.ts';
import { jsonOf, type Outcome, outcomeOfResult, type ServerCall } from '../prefetch/calls.ts';

/** `_meta` keys that only label one request, such as `progressToken`, `traceparent` and `claudecode/toolUseId`. */
const LABELS_ONE_REQUEST = /^(progressToken|traceparent|tracestate)$|(tool_?use|call|request)_?id$/i;
const PLAIN_PARAMS = ['name', 'arguments', '_meta'];
/** A connection is one session: nothing tells a proxy where a conversation ends. */
export const SESSION_ID = 'host';

export interface Message {
  id?: unknown;
  /** Undefined for a response. */
  method: string | undefined;
  params: Record<string, unknown>;
  result?: unknown;
  error?: unknown;
}

/** Several for a batch, and none for a line that is not JSON-RPC. */
export function messagesIn(line: string): { messages: Message[]; isBatch: boolean } {
  let parsed: unknown;
  try {
    parsed = JSON.parse(line);
  } catch {
    // Servers print banners and logs on stdout too. What to make of them is the host's business.
  }
  const messages = recordsIn([parsed].flat());
  return {
    messages: messages.map((message) => ({
      ...message,
      method: typeof message.method === 'string' ? message.method : undefined,
      params: fieldsOf(message.params),
    })),
    isBatch: Array.isArray(parsed),
  };
}

export function callOf({ params }: Message): ServerCall {
  const context = Object.entries(fieldsOf(params._meta)).filter(([key]) => !LABELS_ONE_REQUEST.test(key));
  return {
    sessionId: SESSION_ID,
    name: typeof params.name === 'string' ? params.name : '',
    args: fieldsOf(params.arguments),
    context: Object.fromEntries(context),
  };
}

/** Whether a guess with the same name, arguments and context would be the very same request. */
export function isPlainCall(message: Message): boolean {
  const { params } = message;
  const hasOnlyKnownParams = Object.keys(params).every((key) => PLAIN_PARAMS.includes(key));
  return hasOnlyKnownParams && isRecord(params.arguments ?? {}) && !hasRoundedNumber(message);
}

/** Parsing rounds a whole number past 2^53, so two different ids could look the same. */
export function hasRoundedNumber(value: unknown): boolean {
  for (const pending = [value]; pending.length; ) {
    const item = pending.pop();
    if (typeof item === 'number' && Math.abs(item) > Number.MAX_SAFE_INTEGER) return true;
    if (typeof item === 'object' && item) for (const inner of Object.values(item)) pending.push(inner);
  }
  return false;
}

export function outcomeOf({ result, error }: Message): Outcome {
  if (!error) return outcomeOfResult(result);
  return { kind: 'failed', text: jsonOf(error) };
}
