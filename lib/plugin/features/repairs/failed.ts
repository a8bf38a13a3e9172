/** Decides what becomes of a request that the adapter has reported as failed. */
import { isTransientRetryableFailure } from '../../../../mod.ts';
import { CONTEXT_FULL, isPassingFault } from '../../../rules/repairs/failures.ts';
import { finishWith } from '../../host/messages.ts';
import { isLeftToHost, MAX_RETRY_AFTER_MS, retryPolicyOf } from '../../host/retry-policy.ts';
import type { Chunk, Failure, Finish } from '../../host/types.ts';
import type { Attempt } from './attempt.ts';
import { giveUp, mayRetry, retry } from './remedies.ts';
import { answerToRestore } from './turn.ts';

/** The codes for a stream that merely ended early. An error inside the stream says why it did. */
const ENDED_EARLY = ['STREAM_CLOSED', 'EMPTY_RESPONSE'];

/** Returns the chunks to pass on in place of `finish`. */
export function judgeFailure(attempt: Attempt, finish: Finish, reported: Failure, nextIndex: number): Chunk[] {
  const { feature, config, request, exchange, turn } = attempt;
  const { count, retries } = turn.attempts;
  const failAs = (failure: Failure): Finish => ({ ...finish, reason: { ...finish.reason, failure } });
  const { error } = exchange.ending();
  const isExplained = error && ENDED_EARLY.includes(reported.code);
  const fault = { status: exchange.status, ...reported, ...error, code: isExplained ? undefined : reported.code };
  const isPassing = config.repair ? isPassingFault(fault) : isTransientRetryableFailure(reported.code);
  const failure = isExplained
    ? { ...reported, message: error.message, code: isPassing ? reported.code : 'PROVIDER_ERROR' }
    : reported;

  const hostRetries = count - 1 - retries.length;
  if (isLeftToHost(retryPolicyOf(feature.ctx, request.provider), failure, hostRetries)) return [failAs(failure)];
  const isWorthRetrying = isPassing && (failure.providerRetryAfterMs ?? 0) <= MAX_RETRY_AFTER_MS;
  if (isWorthRetrying && mayRetry(attempt, 'retry')) return [retry(attempt, 'retry', failure)];
  // A restored answer gets a line of its own.
  if (!retries.length || failure.code === CONTEXT_FULL || answerToRestore(turn)) return [failAs(failure)];
  // The web UI hides the error of a turn that had a retry, but shows the last attempt's text, which is not stored.
  const message = `${failure.message} ${giveUp(attempt, 'retry')}`;
  return finishWith([{ type: 'text', text: `\n\n${message}` }], nextIndex, failAs({ ...failure, message }));
}
