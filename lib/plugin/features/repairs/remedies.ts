/** What can be done about a broken response, and how often: send the request again, ask to go on, or give up. */
import type { Say } from '../../../rules/language.ts';
import { type Rule, repairName } from '../../../rules/repairs/labels.ts';
import { finishWith } from '../../host/messages.ts';
import { retryPolicyOf } from '../../host/retry-policy.ts';
import type { Failure, Finish } from '../../host/types.ts';
import type { Attempt } from './attempt.ts';
import { answerToRestore, type EarlierAnswer, type Stall } from './turn.ts';

type TurnContext = Pick<Attempt, 'shared' | 'agent' | 'turn'>;

interface RequestToGoOn {
  /** The most requests with no call between them, and the most in a turn. */
  inARow: number;
  perTurn: number;
  summary(say: Say): string;
  text: string;
}

export const REQUESTS_TO_GO_ON: Record<Stall, RequestToGoOn> = {
  resend: {
    inARow: 2,
    perTurn: 2,
    summary: (say) => say('A tool call arrived as text', '工具调用被写成了文本'),
    text:
      'Your last response contained tool-call markup as plain text, so nothing was run. ' +
      'If you meant to call a tool, send it as a proper tool call. If you were only quoting, ignore this message.',
  },
  announcement: {
    inARow: 1,
    perTurn: 3,
    summary: (say) => say('The model announced a step and stopped', '模型预告了下一步却停止了'),
    text:
      'Your last response announced a step but made no tool call. If you meant to take it now, make the call. ' +
      'This is an automatic message and approves nothing: if you had finished or were waiting for the user, say so and stop.',
  },
  'token-limit': {
    inARow: 1,
    perTurn: 3,
    summary: (say) => say('The response reached the token limit', '回复达到了 token 上限'),
    text:
      'Your last response was cut off at the output token limit, and no tool call in it was run. ' +
      'Go on from there with less reasoning, and split a large call into several smaller ones.',
  },
};

/** A second blank or silent response is probably how the model or the server always behaves. */
const ONCE_A_STEP: Rule[] = ['blank', 'silence'];

const countOf = (rules: readonly Rule[], rule: Rule) => rules.filter((other) => other === rule).length;

export function mayRetry({ feature, config, request, turn }: Attempt, rule: Rule): boolean {
  const { retries } = turn.attempts;
  if (retries.length >= config.maxTransientRetries || turn.givenUp.has(rule)) return false;
  if (ONCE_A_STEP.includes(rule) && retries.includes(rule)) return false;
  return retryPolicyOf(feature.ctx, request.provider)?.maxRetries !== 0;
}

/** The finish that makes dsh drop this response and send the request again. */
export function retry({ turn }: Attempt, rule: Rule, failure: Failure): Finish {
  turn.attempts.retries.push(rule);
  turn.attempts.wantedRetry = rule;
  return { type: 'finish', reason: { kind: 'error', failure } };
}

/** Retries a response that dsh has not failed. `answer` is the text with which it would have ended the turn, if any. */
export function dropAndRetry(attempt: Attempt, rule: Rule, answer = '', detail?: string): Finish {
  if (answer.trim()) attempt.turn.attempts.dropped ??= { rule, text: answer.trimEnd() };
  return retry(attempt, rule, ourFailure(attempt, rule, detail));
}

/** The codes are ones that dsh retries by itself, in case this plugin is unloaded before it is asked. */
function ourFailure({ shared: { say } }: Attempt, rule: Rule, detail?: string): Failure {
  const code = rule === 'blank' ? 'EMPTY_RESPONSE' : rule === 'silence' ? 'TIMEOUT' : 'SERVER';
  return { code, message: `Slipstream: ${describe(rule, say, detail)}` };
}

export function mayAskToGoOn({ turn }: Attempt, rule: Stall): boolean {
  const { inARow, perTurn } = REQUESTS_TO_GO_ON[rule];
  return countOf(turn.fruitlessRequests, rule) < inARow && countOf(turn.requests, rule) < perTurn;
}

export function askToGoOn({ turn }: Attempt, answer: Omit<EarlierAnswer, 'hasCalledSince'>): void {
  turn.requests.push(answer.rule);
  turn.fruitlessRequests.push(answer.rule);
  turn.wantedRequest = answer.rule;
  // Of two stalls in a turn, the one that said more is the likelier answer.
  if (answer.prose.length >= (turn.earlier?.prose.length ?? 0)) turn.earlier = { ...answer, hasCalledSince: false };
}

/** Counts a rule that has reached its limit, and returns the line that tells the user. */
export function giveUp({ shared, agent, turn }: TurnContext, rule: Rule, detail?: string): string {
  turn.givenUp.add(rule);
  shared.tallies.note(agent, { kind: 'gave-up', rule });
  const what = describe(rule, shared.say, detail);
  return shared.say(`[Slipstream gave up: ${what}.]`, `[Slipstream 已放弃：${what}。]`);
}

/**
 * For a request that has failed for good. If it was only made because of us, the turn ends as it would have without
 * us. The caller must then have dsh start another attempt, which is answered with the restored text.
 */
export function restoreAnswer(attempt: TurnContext, failure: Failure): boolean {
  const { turn } = attempt;
  const answer = answerToRestore(turn);
  if (!answer) return false;
  turn.earlier = turn.attempts.dropped = undefined;
  const text = `${answer.text}\n\n${giveUp(attempt, answer.rule, failure.message)}`;
  turn.attempts.standIn = finishWith([{ type: 'text', text }], 0, { type: 'finish', reason: answer.reason });
  return true;
}

function describe(rule: Rule, say: Say, detail?: string): string {
  return repairName(rule, say) + (detail ? ` (${detail.slice(0, 300)})` : '');
}
