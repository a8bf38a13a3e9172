/** What the repairs remember about one agent's turn, so that each of them stays within its limit. */
import type { Rule } from '../../../rules/repairs/labels.ts';
import type { Chunk, Finish } from '../../host/types.ts';

/** The faults after which the model is told to go on. For the others, the same request is sent again. */
export type Stall = Extract<Rule, 'resend' | 'announcement' | 'token-limit'>;

/** The requests of one step. */
export interface Attempts {
  count: number;
  /** The rule behind each retry that we caused. */
  retries: Rule[];
  /** Set from the moment we fail a response until dsh asks what to do about the failure. */
  wantedRetry?: Rule;
  /** The text of a response that we failed, with which stock dsh would have ended the turn. */
  dropped?: { rule: Rule; text: string };
  /** The response to the next attempt, which is then not sent to the model. */
  standIn?: Chunk[];
}

/** The response at which stock dsh would have ended the turn, had we not asked the model to go on. */
export interface EarlierAnswer {
  rule: Stall;
  text: string;
  /** The text without any call markup or announcement. */
  prose: string;
  reason: Finish['reason'];
  hasCalledSince: boolean;
}

export interface Turn {
  attempts: Attempts;
  /** Asking again did not help with these, so it is not tried at every later step. */
  givenUp: Set<Rule>;
  /** Each request to go on in this turn. */
  requests: Stall[];
  /** Those of them that no call has followed yet. */
  fruitlessRequests: Stall[];
  /** Sent if the turn is about to stop. A steer by the user keeps it from stopping, and is the better request. */
  wantedRequest?: Stall;
  earlier?: EarlierAnswer;
  /** The latest text that was stored, which headless dsh prints if the last message has none. */
  lastText: string;
}

export const newAttempts = (): Attempts => ({ count: 0, retries: [] });

export const newTurn = (): Turn => ({
  attempts: newAttempts(),
  givenUp: new Set(),
  requests: [],
  fruitlessRequests: [],
  lastText: '',
});

/** What the turn ends with if the request in hand, which was only made because of us, fails for good. */
export function answerToRestore({
  earlier,
  attempts,
}: Turn): (Pick<EarlierAnswer, 'text' | 'reason'> & { rule: Rule }) | undefined {
  if (earlier?.text && !earlier.hasCalledSince) return earlier;
  return attempts.dropped && { ...attempts.dropped, reason: { kind: 'stop' } };
}

/** Headless output and a subagent's result are the turn's last message, so it must repeat an answer that it displaces. */
export function answerToRepeat({ earlier }: Turn, reply: string): string {
  if (!earlier) return '';
  // If the model went on working, its reply is the answer, unless it says less than what came before the stall.
  const answer = earlier.hasCalledSince ? earlier.prose : earlier.text;
  const isSuperseded = earlier.hasCalledSince && answer.length <= reply.trim().length;
  return isSuperseded || reply.includes(answer) ? '' : answer;
}
