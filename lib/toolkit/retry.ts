/** Which failed model requests are worth sending again. */

const TRANSIENT =
  /^(STREAM_CLOSED|MALFORMED_RESPONSE|INSUFFICIENT_SYSTEM_RESOURCE|PROTOCOL_DRIFT|STREAM_ERROR|UPSTREAM|TIMEOUT|TRANSPORT|SERVER|RATE_LIMIT|EMPTY_RESPONSE)$/;

/**
 * Whether a failure code names a fault of the stream or the server, not of the request or the account.
 *
 * @example
 * ```js
 * assert.deepEqual(['STREAM_CLOSED', 'AUTH'].map(isTransientRetryableFailure), [true, false]);
 * ```
 */
export function isTransientRetryableFailure(code: string | undefined): boolean {
  return TRANSIENT.test(`${code}`);
}
