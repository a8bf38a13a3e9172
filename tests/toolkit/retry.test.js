import assert from 'node:assert/strict';
import { test } from 'node:test';
import toolkit from './subject.js';

test('faults of the stream and the server are transient; faults of the request and the account are not', () => {
  const transient =
    'STREAM_CLOSED MALFORMED_RESPONSE INSUFFICIENT_SYSTEM_RESOURCE PROTOCOL_DRIFT STREAM_ERROR UPSTREAM TIMEOUT TRANSPORT SERVER RATE_LIMIT EMPTY_RESPONSE'.split(
      ' ',
    );
  const others = [
    'AUTH',
    'QUOTA',
    'CONTEXT_WINDOW_EXCEEDED',
    'INVALID_REQUEST',
    'ABORTED',
    'TOOL_TIMEOUT',
    '',
    undefined,
  ];
  assert.deepEqual([...transient, ...others].filter(toolkit.isTransientRetryableFailure), transient);
});
