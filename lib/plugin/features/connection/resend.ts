/** Waits for the answer to a model request, and decides when the way that we chose has failed and it is sent again. */
import type { EarlyUploads } from './early-upload.ts';
import type { ModelTransfer } from './ending.ts';
import type { Connection } from './pool.ts';
import type { Route } from './route.ts';
import { within } from './transfer.ts';

export interface Answer {
  transfer: ModelTransfer;
  response: Response;
}

export interface Sending {
  route: Route;
  bytes: number;
  signal: AbortSignal | null | undefined;
  /** Sends the request whole, on a new connection unless one is given. */
  sendPlainly(connection?: Connection): ModelTransfer;
  /** A request that was taken for lost has been answered after all. */
  onSentTwice(): void;
}

export const answerOf = async (transfer: ModelTransfer): Promise<Answer> => ({
  transfer,
  response: await transfer.response,
});

/**
 * A dead socket is reset within a round trip, before a server could have run anything. A later failure is left to
 * dsh, which retries it in the open. Silence is our business only on a socket that stock would not have used.
 */
export async function answerOfKept(
  transfer: ModelTransfer,
  { idleMs, stockHadSocket }: { idleMs: number; stockHadSocket: boolean },
  sending: Sending,
): Promise<Answer> {
  const { route, bytes, signal } = sending;
  try {
    await Promise.race([transfer.started, transfer.response]);
    const isAtOurRisk = transfer.isReused && !stockHadSocket;
    const answer = await (isAtOurRisk
      ? within(route.patienceMs(bytes, idleMs), answerOf(transfer))
      : answerOf(transfer));
    if (answer && transfer.isReused) route.noteReuse(true);
    if (answer) return answer;
  } catch (error) {
    const isPrompt = performance.now() - (transfer.startedAt ?? transfer.createdAt) < route.promptMs;
    if (signal?.aborted || !transfer.isReused || !isPrompt) throw error;
    route.resent++;
    route.noteReuse(false);
    return answerOf(sending.sendPlainly());
  }
  route.pause();
  return raceWithCopy(transfer, sending);
}

/** An error that the plain request gets as well is the request's own, and is not held against the route. */
export async function answerOfUpload(
  transfer: ModelTransfer,
  uploads: EarlyUploads,
  sending: Sending,
): Promise<Answer> {
  const { route, bytes, signal } = sending;
  let answer: Answer | undefined;
  try {
    answer = await within(route.patienceMs(bytes, 0), answerOf(transfer));
  } catch (error) {
    if (signal?.aborted) throw error;
    uploads.refuse(route, 'closed');
    return answerOf(sending.sendPlainly());
  }
  if (!answer) {
    uploads.refuse(route, 'silent');
    return raceWithCopy(transfer, sending);
  }
  if (!uploads.mayBeRefusal(route, answer.response)) return answer;
  transfer.abort();
  const plain = await answerOf(sending.sendPlainly());
  if (plain.response.status !== answer.response.status) uploads.refuse(route, answer.response.status);
  return plain;
}

/** The silent request stays open beside its copy, so a server that was only slow costs the user no time. */
async function raceWithCopy(silent: ModelTransfer, sending: Sending): Promise<Answer> {
  sending.route.resent++;
  const copy = sending.sendPlainly();
  const copyAnswer = answerOf(copy);
  let winner: Answer | undefined;
  try {
    winner = await Promise.race([answerOf(silent).catch(() => copyAnswer), copyAnswer]);
    if (winner.transfer === silent) sending.onSentTwice();
    return winner;
  } finally {
    for (const transfer of [silent, copy]) if (transfer !== winner?.transfer) transfer.abort();
  }
}
