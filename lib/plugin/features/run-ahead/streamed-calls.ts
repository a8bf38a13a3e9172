/** Finds the moment when a streamed call's arguments are complete. Each character is looked at once. */
import { type ModelCall, parseArguments } from '../../../rules/calls.ts';
import type { Chunk } from '../../host/types.ts';

interface Draft {
  callId: string;
  name: string;
  json: string;
  complete: boolean;
  depth: number;
  inString: boolean;
  escaped: boolean;
}

/** Returns a function to feed chunks to. It reports each call once, in the model's order. */
export function watchCalls(report: (call: ModelCall) => void): (chunk: Chunk) => void {
  const byIndex = new Map<number, Draft>();
  const drafts: Draft[] = [];
  let reported = 0;

  const draftAt = (index: number): Draft => {
    let draft = byIndex.get(index);
    if (!draft) {
      draft = { callId: '', name: '', json: '', complete: false, depth: 0, inString: false, escaped: false };
      byIndex.set(index, draft);
      drafts.push(draft);
    }
    return draft;
  };

  return (chunk) => {
    if (chunk.type === 'block-start' && chunk.blockType === 'tool-call') draftAt(chunk.index);
    else if (chunk.type === 'tool-call-delta') {
      const draft = draftAt(chunk.index);
      draft.callId = chunk.id;
      draft.name = chunk.name || draft.name;
      draft.json += chunk.argumentsDelta;
      draft.complete ||= closesValue(draft, chunk.argumentsDelta);
    } else if (chunk.type === 'block-end' && chunk.block.type === 'tool-call') {
      const { id = '', name = '', arguments: json = '' } = chunk.block;
      Object.assign(draftAt(chunk.index), { callId: id, name, json, complete: true });
    }
    for (let draft = drafts[reported]; draft?.complete; draft = drafts[++reported]) {
      report({ callId: draft.callId, name: draft.name, arguments: parseArguments(draft.json) });
    }
  };
}

function closesValue(draft: Draft, text: string): boolean {
  for (const character of text) {
    if (draft.escaped) draft.escaped = false;
    else if (character === '"') draft.inString = !draft.inString;
    else if (draft.inString) draft.escaped = character === '\\';
    else if (character === '{') draft.depth++;
    else if (character === '}' && --draft.depth === 0) return true;
  }
  return false;
}
