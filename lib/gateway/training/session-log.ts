/** Reads a dsh session log. Only whole messages count, so streamed chunks, packed or not, are passed over. */

import { userMessages } from '../../../mod.ts';
import { GATE_TOOL, MAX_TEXT_LENGTH, parseArguments, writtenTarget } from '../../rules/calls.ts';
import { isRecord } from '../../rules/values.ts';
import type { ToolDefinition } from '../predictor/catalog.ts';
import type { ToolCall } from '../predictor/predictor.ts';
import { type Episode, joinMessages, type Step } from './episode.ts';

type Fields = Record<string, unknown>;

export function isSessionHeader(record: unknown): record is Fields {
  return isRecord(record) && record.type === 'session';
}

export function episodeOfLog(header: Fields, records: Iterable<unknown>): Episode {
  const tools = new Map<string, ToolDefinition>();
  const steps: Step[] = [];
  let unanswered = new Map<unknown, Pick<ToolCall, 'name' | 'args'>>();
  let userMessage: string | undefined;

  for (const record of records) {
    // Compaction rewrites earlier messages with events that replace them; nothing happened a second time.
    if (!isRecord(record) || !isRecord(record.data) || isRecord(record.surfaceOp)) continue;
    const message = fieldsOf(record.data.message);
    if (record.type === 'user/message') {
      for (const text of userMessages([header, record])) userMessage = joinMessages(userMessage, text);
    } else if (record.type === 'request/header') {
      for (const { name, parameters } of listOf(fieldsOf(record.data.header).tools)) {
        if (typeof name === 'string' && isRecord(parameters)) tools.set(name, { name, parameters });
      }
    } else if (record.type === 'assistant/message') {
      steps.push({ userMessage, calls: [], isInherited: Number(record.seq) < Number(header.seedLength) });
      userMessage = undefined;
      unanswered = new Map(listOf(message.content).flatMap(requestedCall));
    } else if (record.type === 'tool/result') {
      const { callId, ...outcome } = outcomeOf(message);
      const call = unanswered.get(callId);
      unanswered.delete(callId);
      if (call) steps.at(-1)?.calls.push({ ...call, ...outcome });
    }
  }
  return { tools: [...tools.values()], steps };
}

function requestedCall({ type, id, name, arguments: raw }: Fields): [unknown, Pick<ToolCall, 'name' | 'args'>][] {
  if (type !== 'tool-call' || typeof name !== 'string') return [];
  const written = { name, arguments: typeof raw === 'string' ? parseArguments(raw) : (raw ?? {}) };
  const isForwarded = name === GATE_TOOL && fieldsOf(written.arguments).action === 'call';
  const call = isForwarded ? writtenTarget(written) : written;
  // No tool could have been run with other arguments.
  return call && isRecord(call.arguments) ? [[id, { name: call.name, args: call.arguments }]] : [];
}

/** The result is a block of a user message, or in newer dsh a message with the role `tool`. */
function outcomeOf(message: Fields) {
  const result = listOf(message.content).find(({ type }) => type === 'tool-result') ?? message;
  const texts = listOf(result.content).flatMap(({ type, text }) => (type === 'text' ? String(text) : []));
  return {
    callId: result.toolCallId ?? fieldsOf(message.source).callId,
    result: texts.join('\n').slice(0, MAX_TEXT_LENGTH),
    isError: result.isError === true,
  };
}

function fieldsOf(value: unknown): Fields {
  return isRecord(value) ? value : {};
}

function listOf(value: unknown): Fields[] {
  return Array.isArray(value) ? value.filter(isRecord) : [];
}
