/** Picks the human's words out of a session. Injected context has the role `user` too, so only the source counts. */

interface Entry {
  type?: string;
  origin?: string;
  data?: Entry;
  source?: { kind?: string };
  content?: { type?: string; text?: string }[];
}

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
export const userText = (messageOrEvent: unknown): string | undefined => {
  const entry = messageOrEvent as Entry | undefined;
  const { source, content } = (entry?.type === 'user/message' ? entry.data : entry) ?? {};
  if (source?.kind === 'user' && Array.isArray(content)) {
    return content.flatMap((block) => (block?.type === 'text' ? block.text : [])).join('\n');
  }
  return undefined;
};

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
export const userMessages = (records: Iterable<unknown>): string[] => {
  const entries = [...records] as (Entry | undefined)[];
  return entries[0]?.origin === 'subagent' ? [] : entries.flatMap((entry) => userText(entry) || []);
};
