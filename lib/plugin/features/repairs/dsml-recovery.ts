/** Turns tool calls that arrived as DSML text into real calls, or asks the model to send them again. */

import { randomUUID } from 'node:crypto';
import { createDsmlFilter, type DsmlCall, type DsmlFilter } from '../../../../mod.ts';
import { endedNormally, notice } from '../../host/messages.ts';
import type { Agent, BlockEnd, Chunk, Finish } from '../../host/types.ts';
import type { Feature } from '../../runtime/feature.ts';
import type { Shared } from '../../runtime/shared.ts';

const MAX_REQUESTS_PER_TURN = 2;
const RESEND_REQUEST =
  'Your last response contained tool-call markup as plain text, so nothing was run. ' +
  'If you meant to call a tool, send it as a proper tool call. If you were only quoting, ignore this message.';

type Channel = 'text' | 'reasoning';

interface Passage {
  index: number;
  channel: Channel;
  filter: DsmlFilter;
  text: string;
  shown: string;
  parsed?: ReturnType<DsmlFilter['end']>;
  /** Kept back while its calls may still be recovered, which is only known when the response ends. */
  heldEnd?: BlockEnd;
}

export function installDsmlRecovery(
  feature: Feature,
  mode: 'safe' | 'all',
  { catalog, effects, tallies }: Shared,
): void {
  const stalled = new WeakSet<Agent>();
  const requestsThisTurn = new WeakMap<Agent, number>();

  feature.watchResponses('inner', (agent, request) => {
    stalled.delete(agent);
    if (!request.tools?.length) return undefined;
    const tools = [...request.tools, ...catalog.tools(agent)].map(({ name }) => name);
    const passages = new Map<number, Passage>();
    let hasNativeCalls = false;
    let nextIndex = 0;

    const passageAt = (index: number, channel: Channel): Passage => {
      const passage = passages.get(index) ?? {
        index,
        channel,
        filter: createDsmlFilter({ tools, channel }),
        text: '',
        shown: '',
      };
      passages.set(index, passage);
      return passage;
    };

    const finish = (chunk: Finish): Chunk[] => {
      const all = [...passages.values()];
      const chunks = all.flatMap((passage) => (passage.parsed ? [] : endPassage(passage)));
      // Reasoning that an answer follows was only a draft.
      const last = all.findLast((passage) => passage.text.trim());
      const eligible = all.filter((passage) => passage.channel === 'text' || passage === last);
      const candidates = endedNormally(chunk) && !hasNativeCalls ? eligible : [];
      const calls = candidates.flatMap((passage) => passage.parsed?.calls ?? []);
      const mayRun = mode === 'all' || calls.every((call) => effects.isLocalRead(agent, call));
      for (const passage of all) chunks.push(...release(passage, mayRun && candidates.includes(passage)));
      if (calls.length && mayRun) {
        tallies.note(agent, { kind: 'repair', rule: 'leaked-call' });
        return [...chunks, ...asToolCalls(calls, nextIndex, chunk)];
      }
      if (calls.length || (candidates.length && last?.parsed?.endsInMarkup)) stalled.add(agent);
      return [...chunks, chunk];
    };

    return {
      chunk(chunk) {
        if (chunk.type === 'finish') return finish(chunk);
        if (chunk.type === 'usage') return undefined;
        nextIndex = Math.max(nextIndex, chunk.index + 1);
        if (chunk.type === 'text-delta' || chunk.type === 'reasoning-delta') {
          return feed(passageAt(chunk.index, chunk.type === 'text-delta' ? 'text' : 'reasoning'), chunk.text);
        }
        const blockType = chunk.type === 'block-end' ? chunk.block.type : undefined;
        hasNativeCalls ||= chunk.type === 'tool-call-delta' || blockType === 'tool-call';
        if (chunk.type !== 'block-end' || (blockType !== 'text' && blockType !== 'reasoning')) return undefined;
        const passage = passageAt(chunk.index, blockType);
        // An adapter may send some text, or all of it, only here.
        const chunks = [...feed(passage, chunk.block.text?.slice(passage.text.length) ?? ''), ...endPassage(passage)];
        if (passage.parsed?.calls.length) passage.heldEnd = chunk;
        else chunks.push(chunk);
        return chunks;
      },
    };
  });

  feature.onSession(['turn/start'], (agent) => void requestsThisTurn.delete(agent));
  feature.on('agent/turn-stopping', ({ agent }) => {
    const requests = requestsThisTurn.get(agent) ?? 0;
    if (!stalled.delete(agent) || requests >= MAX_REQUESTS_PER_TURN) return;
    requestsThisTurn.set(agent, requests + 1);
    tallies.note(agent, { kind: 'repair', rule: 'resend' });
    agent.steer(notice('Tool-call markup arrived as text', RESEND_REQUEST));
  });
}

function show(passage: Passage, text: string): Chunk[] {
  passage.shown += text;
  return text
    ? [{ type: passage.channel === 'text' ? 'text-delta' : 'reasoning-delta', index: passage.index, text }]
    : [];
}

function feed(passage: Passage, text: string): Chunk[] {
  passage.text += text;
  return show(passage, passage.filter.push(text));
}

function endPassage(passage: Passage): Chunk[] {
  passage.parsed = passage.filter.end();
  return show(passage, passage.parsed.text);
}

/** Closes a passage that held calls: without their markup if they run, and as it came if they do not. */
function release(passage: Passage, recovered: boolean): Chunk[] {
  const end = passage.heldEnd;
  if (recovered) return end ? [{ ...end, block: { ...end.block, text: passage.shown } }] : [];
  return [...show(passage, passage.parsed?.withheld ?? ''), ...(end ? [end] : [])];
}

function asToolCalls(calls: readonly DsmlCall[], firstIndex: number, finish: Finish): Chunk[] {
  const chunks = calls.flatMap(({ name, arguments: args }, position): Chunk[] => {
    const index = firstIndex + position;
    const id = `call_${randomUUID().replaceAll('-', '')}`;
    const json = JSON.stringify(args);
    return [
      { type: 'block-start', index, blockType: 'tool-call' },
      { type: 'tool-call-delta', index, id, name, argumentsDelta: json },
      { type: 'block-end', index, block: { type: 'tool-call', id, name, arguments: json } },
    ];
  });
  // dsh discards the replay state, thinking signatures included, unless it has one entry per block.
  const blocks = finish.replayState?.blocks?.concat(calls.map(() => ({ type: 'tool-call' })));
  const replay = blocks && { replayState: { ...finish.replayState, blocks } };
  return [...chunks, { ...finish, ...replay, reason: { kind: 'tool-calls' } }];
}
