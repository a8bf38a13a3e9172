/** Reads dsh's retry policy, and gets dsh's own retry plugin to send a request again for us. */
import type { Context, Failure, RequestFailure } from './types.ts';

export type RetryPolicy = NonNullable<RequestFailure['retryPolicy']> & { maxDelayMs?: number };

/** The longest Retry-After that we wait for. */
export const MAX_RETRY_AFTER_MS = 60_000;

export function retryPolicyOf(ctx: Context, provider: string): RetryPolicy | undefined {
  const llm = ctx.get('llm') as
    | { listProviders(): { id: string }[]; providerRetryPolicy?(provider: string): RetryPolicy }
    | undefined;
  // dsh throws for a provider that no adapter has registered, which a plugin may still serve.
  return llm?.listProviders().some(({ id }) => id === provider) ? llm.providerRetryPolicy?.(provider) : undefined;
}

/** Whether dsh retries this failure by itself, or has done so as often as the user allows. */
export function isLeftToHost(policy: RetryPolicy | undefined, failure: Failure, hostRetries: number): boolean {
  if (policy?.mode === 'always') return true;
  if (!policy?.retryableCodes?.includes(failure.code)) return false;
  const waitsTooLong = (failure.providerRetryAfterMs ?? 0) > (policy.maxDelayMs ?? Number.POSITIVE_INFINITY);
  return !waitsTooLong || hostRetries >= (policy.maxRetries ?? Number.POSITIVE_INFINITY);
}

/**
 * Makes the policy on this one event cover its failure. dsh then logs the retry, so the web UI shows its notice and
 * clears the failed attempt. It counts retries for each policy apart, so ours do not use up its own.
 */
export function coverByPolicy(failed: RequestFailure, maxRetries: number): void {
  if (failed.retryPolicy?.mode !== 'normal') return;
  const covering = { retryableCodes: [failed.failure.code], maxRetries, maxDelayMs: MAX_RETRY_AFTER_MS };
  Reflect.set(failed, 'retryPolicy', { ...failed.retryPolicy, ...covering });
}
