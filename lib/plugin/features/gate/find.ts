/** Answers `find`: by tool names, by group, by pattern, or else by keywords. */
import { searchTools } from '../../../../mod.ts';
import { shortName } from '../../../rules/names.ts';
import { nearestNames } from '../../../rules/suggest.ts';
import type { ToolSchema } from '../../host/types.ts';
import { toolsAskedFor, unknownTool } from './targets.ts';
import type { Table } from './types.ts';

const SCHEMAS = 5;
const FURTHER_NAMES = 10;
const MAX_QUERY_LENGTH = 10_000;
/** More words than this are a text to search by. Looking each up as a name would walk all tools for each. */
const MAX_NAMES = 50;
const CHINESE = /\p{sc=Han}/u;

export interface Found {
  /** The tools whose schemas the model gets. */
  tools: readonly ToolSchema[];
  /** Lines to follow them. */
  notes: string[];
}

/** Throws if the request makes no sense. `groups` narrows a search, and alone it lists those groups. */
export function findTools(table: Table, query: unknown, groups: readonly string[]): Found {
  const scope = groups.length ? groups.flatMap((group) => membersOf(table, group)) : table.parked;
  if (groups.length && !query) return firstOf(scope);
  if (typeof query !== 'string' || !query.trim() || query.length > MAX_QUERY_LENGTH) {
    throw new Error(`find needs "query": names, keywords, a group or a pattern, up to ${MAX_QUERY_LENGTH} characters.`);
  }
  // Other hosts' tool search takes names after `select:`, and models carry the habit over.
  const text = query.trim().replace(/^select:/, '');
  const words = text.split(/[\s,]+/).filter(Boolean);
  const named = toolsNamedIn(table, words, text.includes(','));
  const group = table.groups.get(text.replace(/^mcp__|__$/g, ''));
  if (named && (!group || named.some(({ name }) => table.parkedByName.has(name)))) return { tools: named, notes: [] };
  if (group) return firstOf(group);
  const misspelt = words.find((word) => word.startsWith('mcp__') && !word.includes('*'));
  if (misspelt && !toolsAskedFor(table, misspelt).length) throw new Error(unknownTool(table, misspelt));

  const arePatterns = words.length <= MAX_NAMES && words.every((word) => word.includes('*'));
  const matches = arePatterns
    ? scope.filter(({ name }) => words.some((pattern) => fits(pattern, name) || fits(pattern, shortName(name))))
    : searchTools(scope, text, SCHEMAS + FURTHER_NAMES);
  const { tools, notes } = firstOf(matches);
  if (!tools.length) notes.push(`No parked tool matches "${query}". Try other words, or a name from the list.`);
  return { tools, notes: [...notes, ...languageAdvice(scope, text, tools.length > 0)] };
}

function membersOf({ groups }: Table, group: string): ToolSchema[] {
  const members = groups.get(group);
  if (!members) throw new Error(`Unknown group "${group}". Nearest: ${nearestNames(group, groups.keys())}.`);
  return members;
}

/** Undefined unless the words are a list of tool names. "read write" are keywords, though each is also a tool. */
function toolsNamedIn(table: Table, words: string[], hasCommas: boolean): ToolSchema[] | undefined {
  const lookLikeNames = hasCommas || words.length === 1 || words.every((word) => /[_-]/.test(word));
  if (!lookLikeNames || !words.length || words.length > MAX_NAMES) return undefined;
  const meanings = words.map((word) => toolsAskedFor(table, word));
  return meanings.every((tools) => tools.length) ? [...new Set(meanings.flat())] : undefined;
}

function firstOf(matches: readonly ToolSchema[]): Found {
  const further = matches.slice(SCHEMAS, SCHEMAS + FURTHER_NAMES).map(({ name }) => name);
  const unnamed = matches.length - SCHEMAS - further.length;
  const notes = further.length ? [`Also: ${further.join(', ')}${unnamed > 0 ? `, and ${unnamed} more` : ''}`] : [];
  return { tools: matches.slice(0, SCHEMAS), notes };
}

/** `*` stands for any text. A regular expression made from the model's pattern could take exponential time. */
function fits(pattern: string, name: string): boolean {
  const [first = '', ...parts] = pattern.split('*');
  const last = parts.pop() ?? '';
  let position = first.length;
  for (const part of parts) {
    const start = name.indexOf(part, position);
    if (start < 0) return false;
    position = start + part.length;
  }
  return name.startsWith(first) && name.slice(position).endsWith(last);
}

/** Search matches words, so it misses the tools that are described in another language than the query. */
function languageAdvice(tools: readonly ToolSchema[], query: string, hasMatches: boolean): string[] {
  const inChinese = tools.filter(({ description }) => CHINESE.test(description)).length;
  const isForeign = /[^\P{L}\p{sc=Latin}]/u.test(query);
  if (hasMatches && !isForeign) return [];
  const languages = [
    ...(inChinese < tools.length ? ['English'] : []),
    ...(inChinese && !CHINESE.test(query) ? ['Chinese'] : []),
  ];
  return languages.length ? [`Search matches the words of descriptions: try ${languages.join(' or ')} keywords.`] : [];
}
