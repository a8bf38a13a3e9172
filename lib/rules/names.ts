/** Says which tool a name means when the model has spelt it in its own way. */
import { toolsNamed } from '../../mod.ts';

/** dsh's providers allow 64 to 128 characters. A longer name is no misspelling of one. */
const MAX_NAME_LENGTH = 512;

/**
 * The tools that a written name may mean: those with that full or short name, or else those that differ from it only
 * in case, separators, a `functions.` prefix or a missing `mcp__`. Act on the answer only if it is exactly one tool.
 */
export function toolsMeant<Tool extends { name: string }>(tools: readonly Tool[], written: string): Tool[] {
  const named = toolsNamed(tools, written);
  if (named.length || written.length > MAX_NAME_LENGTH) return named;
  const bare = written.trim().replace(/^functions[.:]/i, '');
  if (bare !== written) return toolsMeant(tools, bare);
  const wanted = plainSpelling(bare);
  return tools.filter(({ name }) =>
    [name, name.replace(/^mcp__/, ''), shortName(name)].some((form) => plainSpelling(form) === wanted),
  );
}

/** The one full name that a written name means, if there is exactly one. */
export function resolveName(names: Iterable<string>, written: string): string | undefined {
  const [tool, ...others] = toolsMeant(
    Array.from(new Set(names), (name) => ({ name })),
    written,
  );
  return others.length ? undefined : tool?.name;
}

/** An MCP tool's name on its own server. Other names stay as they are. */
export function shortName(name: string): string {
  return name.replace(/^mcp__.+?__/, '');
}

function plainSpelling(name: string): string {
  return name.toLowerCase().replace(/[-_.:/]+/g, '');
}
