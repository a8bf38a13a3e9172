/** Which failed model requests are worth sending again. */

const TRANSIENT =
  /^(STREAM_(CLOSED|ERROR)|(MALFORMED|EMPTY)_RESPONSE|INSUFFICIENT_SYSTEM_RESOURCE|PROTOCOL_DRIFT|UPSTREAM|TIMEOUT|TRANSPORT|SERVER|RATE_LIMIT|408|429|5(?!0[15])\d\d|E(CONN\w+|TIMEDOUT|PIPE|AI_AGAIN|\w+UNREACH)|UND_ERR_(SOCKET|\w+TIMEOUT))$/;

/**
 * Whether a failure is a fault of the stream, the network or the server, not of the request or the account.
 * Takes one of dsh's failure codes, an HTTP status or the code of a Node error (for `fetch`, `error.cause.code`).
 *
 * @example
 * ```js
 * assert.ok(['STREAM_CLOSED', 503, 'ECONNRESET'].every(isTransientRetryableFailure));
 * assert.ok(!['AUTH', 401, 'ENOTFOUND'].some(isTransientRetryableFailure));
 * ```
 */
export const isTransientRetryableFailure = (code: string | number | undefined): boolean => TRANSIENT.test(`${code}`);
