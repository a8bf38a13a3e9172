/** Finds tools by what they do: BM25F over names, descriptions and parameters. */

export interface SearchableTool {
  name: string;
  description?: string;
  parameters?: object;
}

/** Term to tool position to length-normalised frequency. */
type Index = Map<string, Map<number, number>>;

const indexes = new WeakMap<object, [indexed: SearchableTool[], index: Index]>();

/**
 * The best tools for a query, best first. An exact name, with or without its `mcp__server__` prefix, comes first.
 * The index is kept for as long as you pass the same array with the same tools in it.
 *
 * @example
 * ```js
 * const tools = [{ name: 'sendMail', description: '发送邮件' }, { name: 'list_files', description: 'List a folder' }];
 * assert.equal(searchTools(tools, 'listing the files', 5)[0].name, 'list_files');
 * assert.equal(searchTools(tools, '邮件', 5)[0].name, 'sendMail');
 * ```
 */
export function searchTools<Tool extends SearchableTool>(tools: readonly Tool[], query: string, limit = 5): Tool[] {
  let [indexed, index] = indexes.get(tools) ?? [];
  if (!index || indexed?.length !== tools.length || tools.some((tool, position) => tool !== indexed[position])) {
    index = buildIndex(tools);
    indexes.set(tools, [[...tools], index]);
  }
  const scores = new Float64Array(tools.length) as unknown as Record<number, number>;
  for (const term of termsOf(query)) {
    const postings = index.get(term);
    const rarity = Math.log((tools.length + 1) / ((postings?.size ?? 0) + 0.5));
    postings?.forEach((frequency, position) => {
      scores[position] = (scores[position] as number) + (rarity * frequency) / (frequency + 1.2);
    });
  }
  const name = query.trim();
  const suffix = `__${name}`;
  const best: [score: number, tool: Tool][] = [];
  tools.forEach((tool, position) => {
    const score = (scores[position] as number) + (tool.name === name ? 2e6 : tool.name.endsWith(suffix) ? 1e6 : 0);
    if (score > (best[limit - 1]?.[0] ?? 0)) {
      best.splice(best.findLastIndex(([other]) => other >= score) + 1, 0, [score, tool]);
      best.splice(limit);
    }
  });
  return best.map(([, tool]) => tool);
}

function buildIndex(tools: readonly SearchableTool[]): Index {
  const index: Index = new Map();
  const addField = (weight: number, textOf: (tool: SearchableTool) => string) => {
    const fields = tools.map((tool) => termsOf(textOf(tool)));
    const meanLength = fields.reduce((sum, terms) => sum + terms.length, 0) / tools.length;
    fields.forEach((terms, position) => {
      for (const term of terms) {
        const postings = index.get(term) ?? new Map<number, number>();
        postings.set(position, (postings.get(position) ?? 0) + weight / (0.1 + (0.9 * terms.length) / meanLength));
        index.set(term, postings);
      }
    });
  };
  addField(3, (tool) => tool.name);
  addField(1, (tool) => tool.description ?? '');
  addField(0.5, (tool) =>
    Object.entries((tool.parameters as { properties?: Record<string, SearchableTool> })?.properties ?? {})
      .map(([name, schema]) => `${name} ${schema?.description ?? ''}`)
      .join(' '),
  );
  return index;
}

/** A word counts as itself and as its stem. Chinese has no spaces, so a character counts alone and with the next. */
function termsOf(text: string): string[] {
  const terms: string[] = [];
  const spaced = text.replace(/([a-z])([A-Z])/g, '$1 $2').toLowerCase();
  for (const [word, nextCharacter] of spaced.matchAll(/\p{sc=Han}(?=(\p{sc=Han})?)|[^\P{Alpha}\p{sc=Han}]+|\d+/gu)) {
    if (/^(an?|the|o[rfn]|and|to|for|i[ns]|with|from|by)$/.test(word)) continue;
    terms.push(word, `~${word.replace(/(?<=...)(ies|ing|e[ds]?|s|y)$/, '').slice(0, 6)}`);
    if (nextCharacter) terms.push(word + nextCharacter);
  }
  return terms;
}
