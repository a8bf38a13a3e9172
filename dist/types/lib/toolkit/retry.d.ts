/** Which failed model requests are worth sending again. */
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
export declare const isTransientRetryableFailure: (code: string | number | undefined) => boolean;
