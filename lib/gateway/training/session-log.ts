/** Reads a dsh session log. Only whole messages count, so streamed chunks, packed or not, are passed over. */
import { userMessages } from '../../../mod.ts';
import { isRecord } from '../../common/values.ts';
import type { ToolDefinition } from '../predictor/catalog.ts';
import type { ToolCall } from '../predictor/predictor.ts';
import { type Episode, joinMessages, type Step } from './episode.ts';

/** The plugin cuts a live result here. */
const MAX_RESULT_LENGTH = 256_000;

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
  const args = type === 'tool-call' ? parseArguments(raw) : undefined;
  if (!args || typeof name !== 'string') return [];
  if (name !== 'tool_gate' || args.action !== 'call') return [[id, { name, args }]];
  const inner = parseArguments(args.arguments);
  return inner && typeof args.tool === 'string' ? [[id, { name: args.tool, args: inner }]] : [];
}

/** Undefined for arguments that no tool could have been run with. */
function parseArguments(raw: unknown): Fields | undefined {
  try {
    const args: unknown = typeof raw === 'string' ? JSON.parse(raw || '{}') : (raw ?? {});
    return isRecord(args) ? args : undefined;
  } catch {
    return undefined;
  }
}

/** The result is a block of a user message, or in newer dsh a message with the role `tool`. */
function outcomeOf(message: Fields) {
  const result = listOf(message.content).find(({ type }) => type === 'tool-result') ?? message;
  const texts = listOf(result.content).flatMap(({ type, text }) => (type === 'text' ? String(text) : []));
  return {
    callId: result.toolCallId ?? fieldsOf(message.source).callId,
    result: texts.join('\n').slice(0, MAX_RESULT_LENGTH),
    isError: result.isError === true,
  };
}

function fieldsOf(value: unknown): Fields {
  return isRecord(value) ? value : {};
}

function listOf(value: unknown): Fields[] {
  return Array.isArray(value) ? value.filter(isRecord) : [];
}
