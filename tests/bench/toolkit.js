// The toolkit on Node, Deno and Bun.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { installLocked, NODE, PROJECT } from '../bed/install.js';
import { round, show } from './measure.js';

const CHUNKS_IN_A_MEGABYTE = 1e6 / 8;

export function run() {
  const folder = join(PROJECT, 'tests/bed/runtimes');
  installLocked(folder);
  const runtimes = {
    Node: [NODE],
    Deno: [join(folder, 'node_modules/.bin/deno'), 'run', '-A', '--no-config'],
    Bun: [join(folder, 'node_modules/.bin/bun')],
  };
  const env = { ...process.env, DENO_NO_UPDATE_CHECK: '1', DO_NOT_TRACK: '1' };
  const times = {};
  const perChunk = {};
  for (const [runtime, [command, ...args]] of Object.entries(runtimes)) {
    const timings = JSON.parse(
      execFileSync(command, [...args, join(PROJECT, 'tests/bench/toolkit-timings.js')], { env }),
    );
    for (const [name, sizes] of Object.entries(timings))
      times[name] = { ...times[name], [runtime]: sizes.map((ms) => round(ms, 1)).join(' / ') };
    const [on, off] = Object.values(timings).map(([, large]) => round((large * 1e5) / CHUNKS_IN_A_MEGABYTE, 0));
    perChunk[runtime] = { 'fast path': on, 'fast path off': off };
  }
  show('Toolkit (median ms, at the size named / at ten times that)', times);
  show('DSML filter on prose (ns for a chunk of 8 characters)', perChunk);
}
