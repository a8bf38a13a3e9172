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

test('HTTP statuses and Node error codes are judged the same way', () => {
  const transient = [408, 429, '429', 500, 502, 503, 504, 529, 'ECONNRESET', 'ECONNREFUSED', 'ETIMEDOUT', 'EPIPE'];
  transient.push('EAI_AGAIN', 'EHOSTUNREACH', 'UND_ERR_SOCKET', 'UND_ERR_CONNECT_TIMEOUT', 'UND_ERR_BODY_TIMEOUT');
  const others = [
    200,
    400,
    401,
    402,
    404,
    413,
    501,
    5000,
    'ENOTFOUND',
    'ENOENT',
    'CERT_HAS_EXPIRED',
    'UND_ERR_ABORTED',
  ];
  assert.deepEqual([...transient, ...others].filter(toolkit.isTransientRetryableFailure), transient);
});
