/** Gives each streamed call a unique id, one name, and arguments that are JSON and fit its tool where they can. */
import { randomUUID } from 'node:crypto';
import { createCallAssembler } from '../../../../mod.ts';
import { type Call, GATE_TOOL, parseArguments, writtenTarget } from '../../../rules/calls.ts';
import { toolsMeant } from '../../../rules/names.ts';
import { mendArguments } from '../../../rules/repairs/arguments.ts';
import { asUnparsed, isOnlyUntidy } from '../../../rules/repairs/broken-json.ts';
import type { Rule } from '../../../rules/repairs/labels.ts';
import { callIdsIn } from '../../host/messages.ts';
import type { BlockEnd, Chunk, ToolSchema } from '../../host/types.ts';
import type { Attempt } from './attempt.ts';

type Delta = Extract<Chunk, { type: 'tool-call-delta' }>;

/** Stored if a call still has no name when we may not ask again. dsh cannot reopen a session with an empty one. */
const NO_NAME = 'unnamed_tool';

interface Draft {
  id: string;
  /** The name as the model wrote it, and as we pass it on. */
  written: string;
  name: string;
  json: string;
  assembler: ReturnType<typeof createCallAssembler>;
  /** Set when the arguments first close. Run-ahead starts a call at that delta, so one to be mended is kept from it. */
  closed?: { isWithheld: boolean };
}

export interface CallMender {
  delta(chunk: Delta): Chunk[] | undefined;
  end(chunk: BlockEnd): Chunk[] | undefined;
  /** For a call that did not arrive as one. */
  mend(call: Call): Call;
  /** What was wrong with the calls so far. */
  faults: Set<Rule>;
}

export const newCallId = (): string => `call_${randomUUID().replaceAll('-', '')}`;

/** The tool that a written name means, if there is exactly one. Parked tools count. */
export function toolMeant({ request, shared, agent }: Attempt, name: string): ToolSchema | undefined {
  const offered = request.tools ?? [];
  const exact = offered.find((tool) => tool.name === name);
  if (exact) return exact;
  const all = new Map([...shared.catalog.tools(agent), ...offered].map((tool) => [tool.name, tool]));
  const [tool, ...others] = toolsMeant([...all.values()], name);
  return others.length ? undefined : tool;
}

export function createCallMender(attempt: Attempt): CallMender {
  const drafts = new Map<number, Draft>();
  const faults = new Set<Rule>();
  let usedIds: Set<unknown> | undefined;

  const uniqueId = (given: unknown): string => {
    usedIds ??= callIdsIn(attempt.request);
    const id = typeof given === 'string' && given.trim() && !usedIds.has(given) ? given : newCallId();
    if (id !== given) faults.add('call-id');
    usedIds.add(id);
    return id;
  };

  const mendedArguments = ({ name, arguments: args }: Call): unknown => {
    const tool = toolMeant(attempt, name);
    if (!tool) return undefined;
    const target = writtenTarget({ name, arguments: args });
    if (!target) return mendArguments(tool, args);
    const inner = target.name === GATE_TOOL ? undefined : mendedArguments(target);
    return inner && { tool: target.name, arguments: inner, action: 'call' };
  };

  const draftAt = (index: number, id: unknown, name: unknown): Draft => {
    const draft = drafts.get(index) ?? startDraft(index, id);
    // A name that means a tool is final. Until then a later one may be more complete.
    const isNewName = name && typeof name === 'string' && name !== draft.written;
    if (isNewName && !(draft.name && toolMeant(attempt, draft.name))) {
      draft.written = name;
      draft.name = toolMeant(attempt, name)?.name ?? name.trim();
    }
    return draft;
  };

  const startDraft = (index: number, id: unknown): Draft => {
    const assembler = createCallAssembler((call) => {
      draft.closed = { isWithheld: !!mendedArguments(call) };
    });
    const draft: Draft = { id: uniqueId(id), written: '', name: '', json: '', assembler };
    drafts.set(index, draft);
    return draft;
  };

  /** `stored` is the adapter's version, which in pi-ai is a lenient parser's guess at what was streamed. */
  const finalArguments = ({ name, json }: Draft, stored: string): string => {
    const streamed = json.trim() ? json : stored;
    const text = streamed.trim() ? streamed : '{}';
    let args = parseArguments(text);
    const isJson = args !== text;
    if (!isJson) {
      args = parseArguments(stored);
      if (args === stored || !isOnlyUntidy(text)) {
        faults.add('broken-json');
        return JSON.stringify(asUnparsed(text));
      }
    }
    const mended = mendedArguments({ name, arguments: args });
    if (!mended) return stored.trim() ? stored : text;
    faults.add('arguments');
    return JSON.stringify(mended);
  };

  return {
    faults,
    delta(chunk) {
      const draft = draftAt(chunk.index, chunk.id, chunk.name);
      const { id, name } = draft;
      const { argumentsDelta } = chunk;
      draft.json += argumentsDelta;
      if (!draft.closed) draft.assembler.push({ index: 0, name, argumentsDelta });
      if (draft.closed?.isWithheld) return [{ ...chunk, id, name, argumentsDelta: '' }];
      const isUnchanged = chunk.id === id && (chunk.name === undefined || chunk.name === name);
      return isUnchanged ? undefined : [{ ...chunk, id, name }];
    },
    end(chunk) {
      const { block } = chunk;
      const draft = draftAt(chunk.index, block.id, block.name);
      if (!draft.name) faults.add('nameless-call');
      else if (draft.name !== draft.written) faults.add('tool-name');
      if (draft.name && !(block.id && block.name)) faults.add('call-id');
      const mended = {
        id: draft.id,
        name: draft.name || NO_NAME,
        arguments: finalArguments(draft, block.arguments ?? ''),
      };
      const isUnchanged = block.id === mended.id && block.name === mended.name && block.arguments === mended.arguments;
      return isUnchanged ? undefined : [{ ...chunk, block: { ...block, ...mended } }];
    },
    mend(call) {
      const name = toolMeant(attempt, call.name)?.name ?? call.name;
      return { name, arguments: mendedArguments({ ...call, name }) ?? call.arguments };
    },
  };
}
