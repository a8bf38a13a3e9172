/** Says which bytes of a model request the next request of the same turn will start with. */
import { isRecord } from './values.ts';

/** The body up to the end of its last lasting message, or undefined if it is laid out in a way that we do not know. */
export function lastingPrefix(body: string): string | undefined {
  const request: unknown = JSON.parse(body);
  if (!isRecord(request)) return undefined;
  const fields = Object.entries(request);
  const position = fields.findIndex(([key]) => key === 'messages' || key === 'input');
  const [key, messages] = fields[position] ?? [];
  if (!key || !Array.isArray(messages)) return undefined;

  // Anthropic-style caching marks the newest message, and the next request has moved that mark on.
  const lasting = JSON.stringify(messages.at(-1))?.includes('"cache_control"') ? messages.slice(0, -1) : messages;
  const prefix = JSON.stringify(Object.fromEntries([...fields.slice(0, position), [key, lasting]])).slice(
    0,
    -']}'.length,
  );
  return body.startsWith(prefix) ? prefix : undefined;
}
