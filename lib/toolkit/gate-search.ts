/** Finds tools by what they do: BM25F over names, descriptions and parameters. */
import { check, checkAtLeast, STRING } from './checks.ts';
import { toolsNamed } from './gate-tool.ts';

export interface SearchableTool {
  name: string;
  description?: string;
  parameters?: object;
  /** What MCP calls `parameters`. */
  inputSchema?: object;
}

type Schema = { properties?: Record<string, { description?: string } | null> };
type Searched = SearchableTool & { parameters?: Schema; inputSchema?: Schema };
type Scores = Map<SearchableTool, number>;
/** For each term, its length-normalised frequency in the tools that have it. */
type Index = Map<string, Scores>;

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
export const searchTools = <Tool extends SearchableTool>(tools: readonly Tool[], query: string, limit = 5): Tool[] => {
  check('search', 'tools', tools);
  check('search', 'query', query, STRING);
  checkAtLeast('search', 'limit', limit, 0);
  let [indexed, index] = indexes.get(tools) ?? [[]];
  if (indexed.length !== tools.length || tools.some((tool, position) => tool !== indexed[position])) {
    index = buildIndex(tools);
    indexes.set(tools, [[...tools], index]);
  }
  const scores: Scores = new Map();
  for (const tool of toolsNamed(tools, query.trim())) add(scores, tool, 1e6);
  for (const term of termsOf(query)) {
    index?.get(term)?.forEach((frequency, tool, { size }) => {
      add(scores, tool, (Math.log((tools.length + 1) / (size + 0.5)) * frequency) / (frequency + 1.2));
    });
  }
  return [...scores]
    .sort((a, b) => b[1] - a[1])
    .slice(0, limit)
    .map(([tool]) => tool as Tool);
};

const add = (scores: Scores, tool: SearchableTool, amount: number) =>
  scores.set(tool, (scores.get(tool) ?? 0) + amount);

const buildIndex = (tools: readonly SearchableTool[]): Index => {
  const index: Index = new Map();
  const addField = (weight: number, textOf: (tool: Searched) => string | undefined) => {
    const fields = tools.map((tool) => termsOf(textOf(tool as Searched) ?? ''));
    const meanLength = fields.flat().length / tools.length;
    fields.forEach((terms, position) => {
      const frequency = weight / (0.1 + (0.9 * terms.length) / meanLength);
      for (const term of terms)
        index.set(term, add(index.get(term) ?? new Map(), tools[position] as SearchableTool, frequency));
    });
  };
  addField(3, (tool) => tool.name);
  addField(1, (tool) => tool.description);
  addField(0.5, (tool) =>
    Object.entries((tool.parameters ?? tool.inputSchema)?.properties ?? {})
      .map(([name, schema]) => [name, schema?.description])
      .join(),
  );
  return index;
};

/** A word counts as itself and as its stem. Chinese has no spaces, so a character counts alone and with the next. */
const termsOf = (text: string): string[] => {
  const terms: string[] = [];
  const spaced = text.replace(/([a-z])([A-Z])/g, '$1 $2').toLowerCase();
  for (const [word, nextCharacter] of spaced.matchAll(/\p{sc=Han}(?=(\p{sc=Han})?)|[^\P{Alpha}\p{sc=Han}]+|\d+/gu)) {
    if (/^(an?|the|o[rfn]|and|to|for|i[ns]|with|from|by)$/.test(word)) continue;
    terms.push(word, `~${word.replace(/(?<=...)(ies|ing|e[ds]?|s|y)$/, '').slice(0, 6)}`);
    if (nextCharacter) terms.push(word + nextCharacter);
  }
  return terms;
};
