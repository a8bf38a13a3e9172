// The ways in which the scripted model misbehaves, and the histories that a strict server refuses.
import { setTimeout as sleep } from 'node:timers/promises';

const KEEP_ALIVE_MS = 50;
const CHARACTERS_PER_BURST = 200;

export async function endBadly({ end, abort }, response) {
  if (abort) response.write('', () => response.destroy());
  else if (end === 'done') response.end('data: [DONE]\n\n');
  else if (end === 'keep-alive') {
    for (; !response.destroyed; await sleep(KEEP_ALIVE_MS)) response.write(': keep-alive\n\n');
  } else if (end !== 'silent') response.end();
}

/** Counts what it sent in `record.looped`. It pauses now and then, as a model does, to notice a client that left. */
export async function sendLoop({ channel, pieces, shuffle, chars }, send, response, record) {
  const sendArguments = (text, more) =>
    send({
      choices: [{ delta: { tool_calls: [{ index: 0, ...more, function: { ...more?.function, arguments: text } }] } }],
    });
  if (channel === 'arguments')
    sendArguments('{"file_path":"c.txt","content":"', { id: 'loop', function: { name: 'write' } });
  let seed = 1;
  let pauseAt = 0;
  record.looped = 0;
  for (let count = 0; record.looped < chars && !response.destroyed; count++) {
    seed = (seed * 48_271) % 2_147_483_647;
    const piece = pieces[(shuffle ? seed : count) % pieces.length];
    if (channel === 'arguments') sendArguments(JSON.stringify(piece).slice(1, -1));
    else send({ choices: [{ delta: { [channel]: piece } }] });
    record.looped += piece.length;
    if (record.looped < pauseAt) continue;
    pauseAt += CHARACTERS_PER_BURST;
    await sleep(10);
  }
}

/** The complaint of a server that is strict about `kind`, if it has one. */
export function historyFault(messages, kind) {
  if (!kind) return undefined;
  const replies = messages.filter(({ role }) => role === 'assistant');
  const calls = replies.flatMap((reply) => reply.tool_calls ?? []);
  const hasFault = {
    json: () => calls.some((call) => !isJson(call.function.arguments)),
    ids: () => new Set(calls.flatMap(({ id }) => id || [])).size < calls.length,
    content: () => replies.some((reply) => !reply.tool_calls && !String(reply.content ?? '').trim()),
  };
  return hasFault[kind]() ? `the history has bad ${kind}` : undefined;
}

function isJson(text) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
