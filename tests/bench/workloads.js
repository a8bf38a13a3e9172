// A profile as a user has it, with three MCP servers, and turns of slow lookups on one of them.
import { fileURLToPath } from 'node:url';
import { call, everything, filesystem, lab, manyTools, writeFiles } from '../bed/index.js';
import { NODE } from '../bed/install.js';
import { scratch } from '../support/scratch.js';

export const SLOW_TOOL = 'mcp__docs__read_text_file';
export const ANSWER = 'All twelve lookups came back, and they agree.';

const FAN_OUT_MS = [500, 820, 660, 900, 580, 740];
/** With a path of this length, a call's full name, markup and arguments come to 40 tokens. */
const pathOf = (ms) => `tickets/2026/october/ticket-${String(ms).padStart(4, '0')}ms.md`;

/** `docs` is the official filesystem server behind a delaying pipe. Together the three are enough to be parked. */
export function threeServers() {
  const root = scratch();
  writeFiles(root, Object.fromEntries([...FAN_OUT_MS, 10, 300, 1000].map((ms) => [pathOf(ms), `Ticket ${ms}\n`])));
  const { command, args } = filesystem(root);
  const pipe = fileURLToPath(new URL('./delaying-pipe.js', import.meta.url));
  return {
    docs: { command: NODE, args: [pipe, command, ...args] },
    everything: everything(),
    reports: lab(manyTools(20)),
  };
}

export const slowRead = (ms, name = SLOW_TOOL) => ({ ...call(name, { path: pathOf(ms) }), ms });

/** Two steps of six reads of 0.5 to 0.9 s. Each run rotates the order, since a slow last call costs the most. */
export function fanOut(run, name) {
  return [0, 3].map((offset) => FAN_OUT_MS.map((_, index) => slowRead(FAN_OUT_MS[(index + run + offset) % 6], name)));
}

/** A turn in a folder of its own, where the plugin has learned nothing yet. */
export const firstSession = async (host, script) => (await host.open({ folder: scratch() })).turn(script);
