/** Which failed model requests are worth sending again. */
/**
 * Whether a failure code names a fault of the stream or the server, not of the request or the account.
 *
 * @example
 * ```js
 * assert.deepEqual(['STREAM_CLOSED', 'AUTH'].map(isTransientRetryableFailure), [true, false]);
 * ```
 */
export declare function isTransientRetryableFailure(code: string | undefined): boolean;
