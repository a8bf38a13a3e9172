/** Sends a request again after a transient failure that dsh gives up on. A failed response has run no write. */
import { setTimeout as sleep } from 'node:timers/promises';
import { isTransientRetryableFailure } from '../../../../mod.ts';
import type { RequestFailure } from '../../host/types.ts';
import type { Feature } from '../../runtime/feature.ts';
import type { Shared } from '../../runtime/shared.ts';
import type { Step } from '../../runtime/steps.ts';

const FIRST_DELAY_MS = 500;
const MAX_DELAY_MS = 10_000;
const MAX_RETRY_AFTER_MS = 60_000;

export interface RetryCounts {
  byHost: number;
  byUs: number;
}

export function installRetries(feature: Feature, maxRetries: number, { stepOf, tallies }: Shared): void {
  const countsByStep = new WeakMap<Step, RetryCounts>();
  const stopped = new AbortController();
  feature.onStop(() => stopped.abort());

  feature.around('agent/request-error', 'outer', async (failed, next) => {
    const decision = await next();
    const step = stepOf(failed.agent);
    if (!step) return decision;
    const counts = countsByStep.get(step) ?? { byHost: 0, byUs: 0 };
    countsByStep.set(step, counts);
    if (decision) counts.byHost++;
    const delay = decision ? undefined : retryDelay(failed, counts, maxRetries);
    if (delay === undefined) return decision;
    const signal = AbortSignal.any([failed.signal, stopped.signal]);
    await sleep(delay, undefined, { signal }).catch(() => {});
    if (signal.aborted) return decision;
    counts.byUs++;
    tallies.note(failed.agent, { kind: 'repair', rule: 'retry' });
    return { kind: 'retry' };
  });
}

/** How long to wait before trying again, or undefined to give up. */
export function retryDelay(
  { failure, retryPolicy }: Pick<RequestFailure, 'failure' | 'retryPolicy'>,
  counts: RetryCounts,
  maxRetries: number,
): number | undefined {
  const { maxRetries: hostLimit = Number.POSITIVE_INFINITY, retryableCodes = [] } = retryPolicy ?? {};
  const hostUsedUp = retryableCodes.includes(failure.code) && counts.byHost >= hostLimit;
  const retryAfter = failure.providerRetryAfterMs ?? 0;
  if (!isTransientRetryableFailure(failure.code) || hostLimit === 0 || hostUsedUp) return undefined;
  if (counts.byUs >= maxRetries || retryAfter > MAX_RETRY_AFTER_MS) return undefined;
  const backoff = Math.min(FIRST_DELAY_MS * 2 ** counts.byUs, MAX_DELAY_MS);
  return Math.max(retryAfter, backoff * (0.75 + Math.random() / 2));
}
