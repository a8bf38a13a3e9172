/** Reads a dsh session log. Only whole messages count, so streamed chunks, packed or not, are passed over. */
import { userMessages } from '../../../mod.ts';
import { type Call, CODE_TOOL, GATE_TOOL, MAX_TEXT_LENGTH, parseArguments, writtenTarget } from '../../rules/calls.ts';
import { fieldsOf, isRecord, recordsIn } from '../../rules/values.ts';
import type { ToolCall } from '../predictor/predictor.ts';
import { type Episode, joinMessages, type Step } from './episode.ts';
import { LoggedTools } from './logged-tools.ts';

type Fields = Record<string, unknown>;

/** dsh's codes for a call that it turned away before the tool's body. */
const NEVER_RAN: unknown[] = ['UNKNOWN_TOOL', 'INVALID_ARGS', 'ABORTED_BEFORE_DISPATCH'];

interface AnsweredCall extends Pick<ToolCall, 'result' | 'isError'> {
  written: Call;
}

export function isSessionHeader(record: unknown): record is Fields {
  return isRecord(record) && record.type === 'session';
}

/** `knownTools` holds full names that are known from outside the log. */
export function episodeOfLog(header: Fields, records: Iterable<unknown>, knownTools: ReadonlySet<string>): Episode {
  const tools = new LoggedTools(knownTools);
  const steps: (Omit<Step, 'calls'> & { calls: AnsweredCall[] })[] = [];
  const callIdsByApproval = new Map<unknown, unknown>();
  let unanswered = new Map<unknown, Call>();
  let userMessage: string | undefined;
  let inheritedSteps: number | undefined;

  for (const record of records) {
    // Compaction rewrites earlier messages with events that replace them; nothing happened a second time.
    if (!isRecord(record) || isRecord(record.surfaceOp)) continue;
    const data = fieldsOf(record.data);
    const message = fieldsOf(data.message);
    if (record.type === 'user/message' && isRecord(record.data)) {
      for (const text of userMessages([header, record])) userMessage = joinMessages(userMessage, text);
    } else if (record.type === 'request/header') {
      for (const tool of recordsIn(fieldsOf(data.header).tools)) tools.addDeclared(tool);
    } else if (record.type === 'session/end-seed' && header.isSeeded === true) {
      // A resume writes this event too. The one that ends a fork's inheritance is tagged, or else it is the first.
      if (data.inherited === true || inheritedSteps === undefined) inheritedSteps = steps.length;
    } else if (record.type === 'assistant/message') {
      steps.push({ userMessage, calls: [], isInherited: Number(record.seq) < Number(header.seedLength) });
      userMessage = undefined;
      unanswered = new Map(recordsIn(message.content).flatMap(requestedCall));
    } else if (record.type === 'approval/asked') {
      callIdsByApproval.set(data.id, data.callId);
    } else if (record.type === 'approval/decided' && !String(data.outcome).startsWith('allowed')) {
      unanswered.delete(callIdsByApproval.get(data.id));
    } else if (record.type === 'tool/result') {
      const { callId, ...outcome } = outcomeOf(message);
      const written = unanswered.get(callId);
      unanswered.delete(callId);
      if (!written || NEVER_RAN.includes(fieldsOf(data.error).code)) continue;
      steps.at(-1)?.calls.push({ written, ...outcome });
      if (!outcome.isError) noteTools(tools, written, outcome.result);
    }
  }
  return {
    tools: tools.definitions,
    steps: steps.map((step, index) => ({
      userMessage: step.userMessage,
      calls: step.calls.flatMap((call) => callOfTool(call, tools) ?? []),
      isInherited: step.isInherited || index < (inheritedSteps ?? 0),
    })),
  };
}

function noteTools(tools: LoggedTools, succeeded: Call, result: string): void {
  const target = writtenTarget(succeeded);
  if (succeeded.name !== GATE_TOOL) tools.addCalled(succeeded.name);
  else if (target?.name.startsWith('mcp__')) tools.addCalled(target.name);
  else if (fieldsOf(succeeded.arguments).action === 'find') tools.addFound(result);
}

/** The call as its tool got it. Undefined if it reached none, or one that the live predictor is never told about. */
function callOfTool({ written, result, isError }: AnsweredCall, tools: LoggedTools): ToolCall | undefined {
  const target = writtenTarget(written);
  const call = target ?? written;
  const name = tools.resolve(call.name);
  // Only the gate runs a tool under another spelling of its name.
  const reachedTool = name !== undefined && (target || name === call.name) && isRecord(call.arguments);
  return reachedTool && name !== CODE_TOOL ? { name, args: fieldsOf(call.arguments), result, isError } : undefined;
}

function requestedCall({ type, id, name, arguments: raw }: Fields): [unknown, Call][] {
  if (type !== 'tool-call' || typeof name !== 'string') return [];
  return [[id, { name, arguments: typeof raw === 'string' ? parseArguments(raw) : (raw ?? {}) }]];
}

/** The result is a block of a user message, or in newer dsh a message with the role `tool`. */
function outcomeOf(message: Fields) {
  const result = recordsIn(message.content).find(({ type }) => type === 'tool-result') ?? message;
  const texts = recordsIn(result.content).flatMap(({ type, text }) => (type === 'text' ? String(text) : []));
  return {
    callId: result.toolCallId ?? fieldsOf(message.source).callId,
    result: texts.join('\n').slice(0, MAX_TEXT_LENGTH),
    isError: result.isError === true,
  };
}
