/** A tool call to a proxied server, and how it ended, whichever transport carried it. */
import { MAX_TEXT_LENGTH } from '../../rules/calls.ts';
import { isRecord, recordsIn } from '../../rules/values.ts';

export interface ServerCall {
  sessionId: string;
  name: string;
  args: Record<string, unknown>;
  /** Whatever else the answer may depend on. A guess answers only a call with an equal context. */
  context: Record<string, unknown>;
}

export interface Outcome {
  /** `unfinished` is a call that was cancelled, or that needs more from the host before it has a result. */
  kind: 'succeeded' | 'failed' | 'unfinished';
  text: string;
}

/** One sending of a call to the server. */
export interface Attempt {
  /** Never rejects. */
  outcome: Promise<Outcome>;
  /** Does nothing once the attempt has ended. */
  cancel(): void;
}

export const UNFINISHED: Outcome = { kind: 'unfinished', text: '' };

/** Reads the `result` of a `tools/call`. Never throws. */
export function outcomeOfResult(result: unknown): Outcome {
  if (!isRecord(result) || result.task || (result.resultType ?? 'complete') !== 'complete') return UNFINISHED;
  const texts = recordsIn(result.content).flatMap(({ text }) => (typeof text === 'string' ? text : []));
  const text = texts.join('\n') || jsonOf(result.structuredContent);
  return { kind: result.isError ? 'failed' : 'succeeded', text: text.slice(0, MAX_TEXT_LENGTH) };
}

/** Empty for a value that is missing, or nested too deep to write. */
export function jsonOf(value: unknown): string {
  try {
    return JSON.stringify(value) ?? '';
  } catch {
    return '';
  }
}
