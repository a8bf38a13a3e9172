/** Puts streamed tool calls together, and finds the moment when each is complete. Each character is looked at once. */

/** A piece of a streamed call. An empty or missing `id` or `name` leaves the earlier one standing. */
export interface CallDelta {
  index: number;
  id?: string | null;
  name?: string | null;
  argumentsDelta?: string | null;
  /** The whole text of the arguments, for streams that repeat it. It replaces the pieces and completes the call. */
  arguments?: string;
}

export interface StreamedCall {
  id: string;
  name: string;
  /** As `parseArguments` reads them. */
  arguments: unknown;
}

export interface CallAssembler {
  push(delta: CallDelta): void;
  /** Every call as it stands now, complete or not. One that was reported differs if more of it arrived afterwards. */
  calls(): StreamedCall[];
}

interface Draft {
  id: string;
  name: string;
  json: string;
  depth: number;
  isClosed?: boolean;
  inString?: boolean;
  escaped?: boolean;
}

/**
 * Reports each call once, in the model's order, as soon as it has a name and its arguments have closed.
 *
 * @example
 * ```js
 * const complete = [];
 * const assembler = createCallAssembler((call) => complete.push(call));
 * assembler.push({ index: 0, id: 'a', name: 'read', argumentsDelta: '{"path":"}' });
 * assert.deepEqual(complete, []);
 * assembler.push({ index: 0, argumentsDelta: '"}' });
 * assert.deepEqual(complete, [{ id: 'a', name: 'read', arguments: { path: '}' } }]);
 * ```
 */
export const createCallAssembler = (report: (call: StreamedCall, position: number) => void): CallAssembler => {
  const byIndex: Record<number, Draft> = {};
  const drafts: Draft[] = [];
  let reported = 0;
  const callOf = ({ id, name, json }: Draft) => ({ id, name, arguments: parseArguments(json) });
  return {
    push({ index, id, name, argumentsDelta, arguments: whole }) {
      const draft = byIndex[index] ?? { id: '', name: '', json: '', depth: 0 };
      if (!byIndex[index]) drafts.push(draft);
      byIndex[index] = draft;
      argumentsDelta ??= '';
      draft.id = id || draft.id;
      draft.name = name || draft.name;
      draft.json = whole ?? draft.json + argumentsDelta;
      draft.isClosed ||= whole === draft.json;
      for (const character of argumentsDelta) {
        if (draft.escaped) draft.escaped = false;
        else if (character === '"') draft.inString = !draft.inString;
        else if (draft.inString) draft.escaped = character === '\\';
        else if (character === '{') draft.depth++;
        else if (character === '}') draft.isClosed ||= !--draft.depth;
      }
      for (let next = drafts[reported]; next?.isClosed && next.name; next = drafts[reported])
        report(callOf(next), reported++);
    },
    calls: () => drafts.map(callOf),
  };
};

/**
 * A call's arguments as a value. No text means no arguments, and text that is not JSON stays text.
 * What is not text is taken as already parsed.
 *
 * @example
 * ```js
 * assert.deepEqual(['{"a":1}', '', '{"a":', { a: 1 }].map(parseArguments), [{ a: 1 }, {}, '{"a":', { a: 1 }]);
 * ```
 */
export const parseArguments = (raw: unknown): unknown => {
  try {
    return typeof raw === 'string' ? JSON.parse(raw || '{}') : (raw ?? {});
  } catch {
    return raw;
  }
};
