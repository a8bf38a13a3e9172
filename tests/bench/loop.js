// Overlap and run-ahead against stock dsh.

import { call, everything } from '../bed/index.js';
import { scratch } from '../support/scratch.js';
import { alternate, checked, median, PACE, range, round, show, sideBySide, sum, waitAfter } from './measure.js';
import { ANSWER, fanOut, SLOW_TOOL, slowRead } from './workloads.js';

const RUNS = 6;

export async function run() {
  const config = { readOnly: SLOW_TOOL, gate: { parked: [] } };
  const paced = await sideBySide(() => ({ config, pace: PACE, servers: { everything: everything() } }), measurePaced);
  show('Slow tools (medians, ms)', paced);
  show(
    'One local call a step, 200 steps, unpaced (median ms a step). The plugin gains nothing here.',
    await measureOverhead(),
  );
  return paced;
}

/** Model time plus the critical path: each call starts when its arguments end, and none waits for another. */
function boundOf(script, requests) {
  const stepEnd = ({ end, callsDoneAt }, step) =>
    Math.max(end, ...callsDoneAt.map((at, index) => at + 1000 * script[step][index].args.duration));
  return sum(requests.map((request, step) => stepEnd(request, step) - request.start));
}

async function measurePaced(...hosts) {
  const wholeTurn = (turn) => turn.ms;
  const afterStream = (turn) => waitAfter(turn.requests);
  const workloads = [
    ['Two steps of six reads: whole turn', (run) => fanOut(run), wholeTurn],
    ['The same, 40 tokens a call: whole turn', (run) => fanOut(run, 40), wholeTurn],
    ['Eight 300 ms reads: wait after the stream', () => [range(8).map(() => slowRead(0.3))], afterStream],
    [
      'A 1 s read, then 1.2 s of calls: wait after the stream',
      () => [[slowRead(1), ...range(4).map(() => slowRead(0.01, 42))]],
      afterStream,
    ],
  ];
  for (const host of hosts) await host.turn([[slowRead(0.01), slowRead(0.01)]]);
  const rows = [];
  for (const [workload, scriptOf, measure] of workloads) {
    // The two hosts mostly sleep, so their turns run at the same time.
    const runs = [];
    for (const run of range(RUNS)) {
      const script = [...scriptOf(run), ANSWER];
      const [stock, plugin] = (await Promise.all(hosts.map((host) => host.turn(script)))).map(checked);
      runs.push({
        stock: measure(stock),
        plugin: measure(plugin),
        overBound: plugin.ms / boundOf(script, plugin.requests),
      });
    }
    const [stock, plugin, overBound] = ['stock', 'plugin', 'overBound'].map((key) =>
      median(runs.map((entry) => entry[key])),
    );
    const bound = measure === wholeTurn && { 'over bound %': round(100 * (overBound - 1), 1) };
    rows.push({ workload, stock: round(stock, 0), plugin: round(plugin, 0), ratio: round(stock / plugin), ...bound });
  }
  return rows;
}

function measureOverhead() {
  const files = Object.fromEntries(range(200).map((number) => [`file${number}.txt`, `line ${number}\n`]));
  const script = Object.keys(files).map((path) => call('read', { file_path: path }));
  const cwd = scratch();
  return sideBySide(
    () => ({ cwd, files }),
    async (...hosts) => {
      const perStep = async (host) => {
        const session = await host.open();
        const { ms } = checked(await session.turn(script, { forget: true }));
        await session.close();
        return ms / script.length;
      };
      const [stock, plugin] = (
        await alternate(
          12,
          hosts.map((host) => () => perStep(host)),
        )
      ).map((runs) => runs.slice(2));
      const added = median(plugin.map((ms, run) => ms - stock[run]));
      return [{ stock: round(median(stock)), plugin: round(median(plugin)), 'added (paired)': round(added) }];
    },
  );
}
