/** Takes one response chunk by chunk, hands each to the part that watches its kind, and has the end judged. */
import { type Channel, createLoopWatch } from '../../../rules/repairs/loops.ts';
import type { Chunk } from '../../host/types.ts';
import type { Attempt } from './attempt.ts';
import { createCallMender } from './calls.ts';
import { judgeResponse, type Received } from './judge.ts';
import { collectPassages } from './passages.ts';
import { dropAndRetry, mayRetry } from './remedies.ts';
import { watchSilence } from './silence.ts';
import { textIn } from './stalls.ts';

export interface Inspector {
  /** The chunks to pass on in place of this one, or undefined to pass it on as it is. */
  push(chunk: Chunk): Chunk[] | undefined;
  /** Whatever is still held back. */
  release(): Chunk[];
  close(): void;
}

export function inspectResponse(attempt: Attempt): Inspector {
  const { config, turn, request } = attempt;
  turn.attempts.count++;
  // The user steered before we could ask the model to go on. The reply is theirs, and need not repeat the last answer.
  if (turn.wantedRequest) turn.earlier = undefined;
  turn.wantedRequest = undefined;
  const passages = collectPassages(!!config.dsml, !!turn.earlier);
  const calls = createCallMender(attempt);
  const silence = watchSilence(attempt);
  const received: Received = { passages, calls, hasCalls: false, hasLooped: false, nextIndex: 0 };
  const loopWatches = {
    text: createLoopWatch('text'),
    reasoning: createLoopWatch('reasoning'),
    arguments: createLoopWatch('arguments'),
  };

  /** Returns the finish that cuts the response, if this piece shows it to be looping. */
  const hear = (channel: Channel, piece: string): Chunk[] | undefined => {
    if (!config.repair || !piece) return undefined;
    silence.hear();
    if (received.hasLooped || !loopWatches[channel](piece)) return undefined;
    received.hasLooped = true;
    if (!mayRetry(attempt, 'loop')) return undefined;
    return [dropAndRetry(attempt, 'loop', received.hasCalls ? '' : textIn(passages.all()))];
  };

  const push: Inspector['push'] = (chunk) => {
    if (chunk.type === 'usage') return undefined;
    if (chunk.type === 'finish') {
      silence.stop();
      if (request.signal?.aborted) return [...passages.release(), chunk];
      if (silence.wasCut()) return [dropAndRetry(attempt, 'silence')];
      return judgeResponse(attempt, received, chunk);
    }
    received.nextIndex = Math.max(received.nextIndex, chunk.index + 1);
    switch (chunk.type) {
      case 'text-delta':
        return hear('text', chunk.text) ?? passages.delta(chunk.index, 'text', chunk.text);
      case 'reasoning-delta':
        return hear('reasoning', chunk.text) ?? passages.delta(chunk.index, 'reasoning', chunk.text);
      case 'tool-call-delta':
        received.hasCalls = true;
        return hear('arguments', chunk.argumentsDelta) ?? (config.repair ? calls.delta(chunk) : undefined);
      case 'block-end': {
        const { type } = chunk.block;
        if (type === 'text' || type === 'reasoning') return passages.end(chunk, type);
        received.hasCalls ||= type === 'tool-call';
        received.hasOtherContent ||= type !== 'tool-call';
        return type === 'tool-call' && config.repair ? calls.end(chunk) : undefined;
      }
      case 'block-start':
        // A call may be named and then never get its arguments.
        if (chunk.blockType === 'tool-call') silence.hear();
        return undefined;
      default:
        return undefined;
    }
  };

  return { push, release: passages.release, close: silence.stop };
}
