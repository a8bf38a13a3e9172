/** Reads one line of a trace file: a session recorded by something other than dsh. */

import { check, type Schema } from '../../rules/schema.ts';
import { MAX_NAME_LENGTH } from '../predictor/catalog.ts';
import { type Episode, joinMessages, type Step } from './episode.ts';

const CALL: Schema = {
  type: 'object',
  required: ['name'],
  properties: {
    name: { type: 'string', minLength: 1, maxLength: MAX_NAME_LENGTH },
    args: { type: 'object' },
    isError: { type: 'boolean' },
  },
};
const EVENT: Schema = {
  type: 'object',
  required: ['type'],
  properties: { type: { type: 'string' }, text: { type: 'string' }, calls: { type: 'array', items: CALL } },
};
const TRACE: Schema = { type: 'object', required: ['events'], properties: { events: { type: 'array', items: EVENT } } };

interface TraceEvent {
  type: string;
  text?: string;
  calls?: { name: string; args?: Record<string, unknown>; result?: unknown; isError?: boolean }[];
}

/** Throws an error that names the field at fault. */
export function episodeOfTrace(trace: unknown): Episode {
  check(trace, TRACE);
  const steps: Step[] = [];
  let userMessage: string | undefined;
  for (const [index, event] of (trace as { events: TraceEvent[] }).events.entries()) {
    if (event.type === 'user') {
      userMessage = joinMessages(userMessage, event.text ?? '');
      continue;
    }
    if (event.type !== 'assistant') {
      throw new Error(
        `events[${index}].type must be user or assistant, received ${JSON.stringify(event.type.slice(0, 40))}`,
      );
    }
    const calls = (event.calls ?? []).map(({ name, args, result, isError }) => ({
      name,
      args: args ?? {},
      result: typeof result === 'string' ? result : JSON.stringify(result ?? ''),
      isError: isError ?? false,
    }));
    steps.push({ userMessage, calls });
    userMessage = undefined;
  }
  return { tools: [], steps };
}
