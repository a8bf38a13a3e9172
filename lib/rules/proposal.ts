/** Sorts a server's tools by whether it is safe to overlap them and start them early. A name only ever rules out. */
import type { McpTool } from '../../mod.ts';

export interface Proposal {
  /** Declared read-only, with no sign that order matters. */
  proposed: McpTool[];
  /** Declared read-only, but left out. */
  withheld: { tool: McpTool; reason: string }[];
  /** Not declared either way, and named like a read. For the user to judge. */
  candidates: McpTool[];
}

const DRIVES_BROWSER = /\b(browser|navigate|click|playwright|puppeteer|devtools)\b/;
const KEEPS_THOUGHTS = /\b(\w*thinking|think|thoughts?)\b/;
const DEPENDS_ON_ORDER =
  /\b(wait|await|sleep|poll|watch|select|switch|focus|screenshot|capture|subscribe|toggle|next|pop|dequeue|receive|consume)\b/;
const WRITE_VERBS =
  /\b(create|add|update|delete|remove|write|edit|set|put|patch|move|merge|push|send|save|upload|download|start|stop|fork|execute)\b/;
const READ_VERBS = /\b(get|list|read|search|find|query|retrieve|describe|lookup|fetch|show|view|count)\b/;

export function propose(tools: readonly McpTool[]): Proposal {
  const hasTool = (pattern: RegExp) => tools.some((tool) => pattern.test(wordsOf(tool)));
  const serverReason =
    (hasTool(DRIVES_BROWSER) && 'the server drives a browser') ||
    (hasTool(KEEPS_THOUGHTS) && 'the server keeps a train of thought');
  const proposal: Proposal = { proposed: [], withheld: [], candidates: [] };
  for (const tool of tools) {
    const words = wordsOf(tool);
    const reason = serverReason || (DEPENDS_ON_ORDER.test(words) && 'its result depends on when it runs');
    const hint = tool.annotations?.readOnlyHint;
    if (hint === true && reason) proposal.withheld.push({ tool, reason });
    else if (hint === true) proposal.proposed.push(tool);
    else if (hint === undefined && !reason && !tool.annotations?.destructiveHint) {
      if (READ_VERBS.test(words) && !WRITE_VERBS.test(words)) proposal.candidates.push(tool);
    }
  }
  return proposal;
}

function wordsOf({ name }: McpTool): string {
  return name
    .replace(/([a-z])([A-Z])/g, '$1 $2')
    .replace(/[^a-z\d]+/gi, ' ')
    .toLowerCase();
}
