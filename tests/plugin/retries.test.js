import assert from 'node:assert/strict';
import { test } from 'node:test';
import { source } from '../support/source.js';

const { retryDelay } = await source('lib/plugin/features/repairs/retries.ts');
const policy = { mode: 'normal', maxRetries: 5, retryableCodes: ['RATE_LIMIT'] };
const delay = (failure, counts, retryPolicy = policy) =>
  retryDelay({ failure, retryPolicy }, { byHost: 0, byUs: 0, ...counts }, 2);

test('the delay doubles, with jitter, up to the limit of retries', (t) => {
  const random = t.mock.method(Math, 'random', () => 0.5);
  assert.deepEqual(
    [0, 1, 2].map((byUs) => delay({ code: 'STREAM_CLOSED' }, { byUs })),
    [500, 1000, undefined],
  );
  random.mock.mockImplementation(() => 0);
  assert.equal(delay({ code: 'STREAM_CLOSED' }), 375);
});

test('Retry-After is honoured up to a minute', () => {
  assert.deepEqual(
    [60_000, 60_001].map((providerRetryAfterMs) => delay({ code: 'RATE_LIMIT', providerRetryAfterMs })),
    [60_000, undefined],
  );
});

test('retries that the host used up, or the user switched off, stay that way', () => {
  assert.equal(delay({ code: 'RATE_LIMIT', providerRetryAfterMs: 20_000 }, { byHost: 5 }), undefined);
  assert.equal(delay({ code: 'STREAM_CLOSED' }, {}, { ...policy, maxRetries: 0 }), undefined);
  assert.ok(delay({ code: 'STREAM_CLOSED' }, { byHost: 5 }));
});
