/** Sorts an MCP server's tools by their two signs: the server's hint and the tool's name. */
import { signOf, wordsOf } from './lookup-names.ts';

/** Why a tool that its server declares read-only is not proposed. */
export type Objection = 'write' | 'order' | 'browser' | 'thoughts';

/**
 * - `declared`: both signs say that it reads. It overlaps with no set-up, and is proposed for trust.
 * - `hinted`: declared read-only, and its name says nothing either way. It is proposed for trust.
 * - `likely`: not declared either way, and named like a lookup.
 * - `other`: declared as a write, or with no sign of being a read.
 */
export type Verdict = 'declared' | 'hinted' | 'likely' | 'other' | Objection;

const DRIVES_BROWSER = /\b(browser|navigate|playwright|puppeteer|devtools)\b|\bclick$/;
const KEEPS_THOUGHTS = /\b(\w*thinking|think|thoughts?)\b/;

/** On some servers every call depends on the calls before it, whatever the tool's own name. */
export function objectionToServer(toolNames: readonly string[]): Objection | undefined {
  const names = toolNames.filter((name) => /brows|navig|play|pupp|dev|click|think|thought/i.test(name)).map(wordsOf);
  if (names.some((words) => DRIVES_BROWSER.test(words))) return 'browser';
  return names.some((words) => KEEPS_THOUGHTS.test(words)) ? 'thoughts' : undefined;
}

export function verdictOn(name: string, readOnlyHint: boolean | undefined, serverObjection?: Objection): Verdict {
  if (readOnlyHint === false) return 'other';
  const sign = signOf(name);
  if (!readOnlyHint) return sign === 'lookup' && !serverObjection ? 'likely' : 'other';
  if (serverObjection) return serverObjection;
  if (sign === 'lookup') return 'declared';
  return sign === 'none' ? 'hinted' : sign;
}

export function isProposed(verdict: Verdict): boolean {
  return verdict === 'declared' || verdict === 'hinted';
}
