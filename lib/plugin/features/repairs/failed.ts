/** Decides what becomes of a request that the adapter has reported as failed. */
import { isTransientRetryableFailure } from '../../../../mod.ts';
import { isPassingFault } from '../../../rules/repairs/failures.ts';
import { isLeftToHost, MAX_RETRY_AFTER_MS, retryPolicyOf } from '../../host/retry-policy.ts';
import type { Failure, Finish } from '../../host/types.ts';
import type { Attempt } from './attempt.ts';
import { giveUp, mayRetry, retry } from './remedies.ts';

/** The codes for a stream that merely ended early. An error inside the stream says why it did. */
const ENDED_EARLY = ['STREAM_CLOSED', 'EMPTY_RESPONSE'];

export function judgeFailure(attempt: Attempt, finish: Finish, reported: Failure): Finish {
  const { feature, config, request, exchange, turn } = attempt;
  const failAs = (failure: Failure): Finish => ({ ...finish, reason: { ...finish.reason, failure } });
  const { error } = exchange.ending();
  const isExplained = error && ENDED_EARLY.includes(reported.code);
  const failure = isExplained ? { ...reported, message: error.message } : reported;
  const fault = { status: exchange.status, ...reported, ...error, code: isExplained ? undefined : reported.code };
  const isPassing = config.repair ? isPassingFault(fault) : isTransientRetryableFailure(reported.code);
  if (!isPassing) return isExplained ? failAs({ ...failure, code: 'PROVIDER_ERROR' }) : finish;

  const { count, retries } = turn.attempts;
  const hostRetries = count - 1 - retries.length;
  const isOurs = !isLeftToHost(retryPolicyOf(feature.ctx, request.provider), failure, hostRetries);
  if (!isOurs || (failure.providerRetryAfterMs ?? 0) > MAX_RETRY_AFTER_MS) return failAs(failure);
  if (mayRetry(attempt, 'retry')) return retry(attempt, 'retry', failure);
  return retries.length ? failAs({ ...failure, message: `${failure.message} ${giveUp(attempt, 'retry')}` }) : finish;
}
