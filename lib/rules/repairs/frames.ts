/** Reads the server-sent events of a response, in the Chat Completions and Messages protocols. */
import { parseArguments } from '../calls.ts';
import { isRecord } from '../values.ts';
import type { Fault } from './failures.ts';

export interface Ending {
  /** An error that the server reported before it had finished the response. */
  error?: Fault;
  /** The event that must close the stream, if the response has its finish reason and lacks only that. */
  missingEvent?: string;
}

const CHAT_END = 'data: [DONE]\n\n';
const MESSAGES_END = 'event: message_stop\ndata: {"type":"message_stop"}\n\n';

/** `tail` may start in the middle of an event. */
export function readEnding(tail: string): Ending {
  const events = tail.split(/\r?\n\r?\n/);
  const ending: Ending = {};
  for (const [position, event] of events.entries()) {
    const data = /^data: ?(.*)/m.exec(event)?.[1];
    if (!data) continue;
    const parsed = parseArguments(data);
    const frame = isRecord(parsed) ? parsed : {};
    const choice = firstChoice(frame);
    const isClosing = data === '[DONE]' || frame.type === 'message_stop';
    // An event counts only once a blank line follows it.
    if (isClosing && position < events.length - 1) return { error: ending.error };
    // Some servers send a finish reason after each call. Only one that no output follows ends the response.
    if (holdsOutput(choice?.delta)) ending.missingEvent = undefined;
    if (ending.missingEvent) continue;
    const error = /^event: ?error/m.test(event) ? frame.error || parsed : choice?.error || errorIn(frame);
    if (error) ending.error ??= asFault(error);
    if (choice?.finish_reason) ending.missingEvent = CHAT_END;
    else if (isRecord(frame.delta) && frame.delta.stop_reason) ending.missingEvent = MESSAGES_END;
  }
  return ending;
}

/**
 * pi-ai takes two calls with one id for one call, and joins their arguments. The returned function takes the id
 * off the start of the second, which is given a new one later. It leaves an event alone unless it has all of it.
 */
export function createIdSplitter(): (events: string) => string {
  const firstIndexOf = new Map<unknown, unknown>();
  const repeatsId = (call: unknown): call is { id?: unknown } => {
    if (!isRecord(call) || !call.id || !isRecord(call.function) || !call.function.name) return false;
    if (!firstIndexOf.has(call.id)) firstIndexOf.set(call.id, call.index);
    // Some servers change the index in the middle of a call, and then the id is what holds it together.
    return firstIndexOf.get(call.id) !== call.index && /^\s*(\{|$)/.test(String(call.function.arguments ?? ''));
  };
  return (events) =>
    events.replace(/^data: ?(.*)/gm, (line, data: string) => {
      const frame = data.includes('"tool_calls"') && parseArguments(data);
      const delta = firstChoice(frame)?.delta;
      const repeated = isRecord(delta) && Array.isArray(delta.tool_calls) ? delta.tool_calls.filter(repeatsId) : [];
      for (const call of repeated) delete call.id;
      return repeated.length ? `data: ${JSON.stringify(frame)}` : line;
    });
}

function firstChoice(frame: unknown): Record<string, unknown> | undefined {
  const choice = isRecord(frame) && Array.isArray(frame.choices) && frame.choices[0];
  return isRecord(choice) ? choice : undefined;
}

function holdsOutput(delta: unknown): boolean {
  if (!isRecord(delta)) return false;
  const { content, reasoning_content, tool_calls } = delta;
  return !!(content || reasoning_content || (Array.isArray(tool_calls) && tool_calls.length));
}

function errorIn(frame: Record<string, unknown>): unknown {
  const { error } = frame;
  // Some servers put an empty error object in every frame.
  if (isRecord(error) ? Object.values(error).some(Boolean) : error) return error;
  const hasErrorCode = !frame.choices && (frame.message || frame.msg) && statusIn(frame);
  return frame.type === 'error' || frame.object === 'error' || hasErrorCode ? frame : undefined;
}

function asFault(error: unknown): Fault {
  if (!isRecord(error)) return { message: String(error), status: 200 };
  const words = [error.message, error.msg, error.type, error.code].filter((part) => part && typeof part === 'string');
  return { message: words.join(', ') || JSON.stringify(error), status: statusIn(error) ?? 200 };
}

function statusIn({ code, status, status_code }: Record<string, unknown>): number | undefined {
  return [code, status, status_code].map(Number).find((number) => number >= 400 && number < 600);
}
