/** Picks the human's words out of a session. Injected context has the role `user` too, so only the source counts. */
/**
 * The text of a message, or of a `user/message` event, if its source is the user. Anything else gives undefined.
 *
 * @example
 * ```js
 * const content = [{ type: 'text', text: 'hello' }];
 * assert.equal(userText({ role: 'user', source: { kind: 'user' }, content }), 'hello');
 * assert.equal(userText({ role: 'user', source: { kind: 'plugin' }, content }), undefined);
 * ```
 */
export declare const userText: (messageOrEvent: unknown) => string | undefined;
/**
 * The human's messages among a log's records, in order. A subagent's log, known by its header record,
 * has none: a model wrote its prompt.
 *
 * @example
 * ```js
 * const data = { source: { kind: 'user' }, content: [{ type: 'text', text: 'hello' }] };
 * assert.deepEqual(userMessages([{ type: 'turn/start' }, { type: 'user/message', data }]), ['hello']);
 * ```
 */
export declare const userMessages: (records: Iterable<unknown>) => string[];
