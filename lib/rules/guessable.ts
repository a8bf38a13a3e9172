/** Which of a proxied server's tools the user's patterns allow to be called on a guess. */
import { type McpTool, matchTools } from '../../mod.ts';
import { signOf } from './lookup-names.ts';

export type NamedTool = Pick<McpTool, 'name' | 'annotations'>;

/**
 * A guessed write would change the user's data, so the broader the pattern, the more the tool must show. An exact name
 * is taken at the user's word. A prefix passes over tools with any sign of writing, and a lone `*` also needs a sign of reading.
 */
export function guessableBy(patterns: readonly string[]): (tool: NamedTool) => boolean {
  const matches = matchTools(patterns);
  const matchesPrefix = matchTools(patterns.filter((pattern) => pattern !== '*'));
  return ({ name, annotations }) => {
    if (!matches(name)) return false;
    if (patterns.includes(name)) return true;
    const isDeclaredRead = annotations?.readOnlyHint === true;
    const isDeclaredWrite = !isDeclaredRead && (annotations?.readOnlyHint === false || !!annotations?.destructiveHint);
    const sign = signOf(name);
    if (isDeclaredWrite || sign === 'write' || sign === 'order') return false;
    return matchesPrefix(name) || isDeclaredRead || sign === 'lookup';
  };
}
