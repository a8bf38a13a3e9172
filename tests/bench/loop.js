// Overlap and run-ahead against stock dsh, with default settings.
import { boot, call } from '../bed/index.js';
import { scratch } from '../support/scratch.js';
import { alternate, checked, median, PACE, range, round, show, sideBySide, sum, waitAfter } from './measure.js';
import { ANSWER, fanOut, firstSession, SLOW_TOOL, slowRead, threeServers } from './workloads.js';

const RUNS = 6;
const wholeTurn = (turn) => turn.ms;
const afterStream = (turn) => waitAfter(turn.requests);

const AS_INSTALLED = [
  ['Fan-out turn, as installed', fanOut, wholeTurn],
  ['One lookup and an answer, as installed', () => [[slowRead(500)]], wholeTurn],
  ['Eight 300 ms reads, as installed: wait after the stream', () => [range(8).map(() => slowRead(300))], afterStream],
];
const AFTER_TRUST = [
  ['Fan-out turn, after trust', fanOut, wholeTurn],
  [
    'A 1 s read and four quick ones, after trust: wait after the stream',
    () => [[slowRead(1000), ...range(4).map(() => slowRead(10))]],
    afterStream,
  ],
];

export async function run() {
  const paced = await sideBySide(
    () => ({ pace: PACE, servers: threeServers() }),
    async (...hosts) => {
      const asInstalled = await measurePaced(hosts, AS_INSTALLED);
      await (await hosts[1].open()).command('/slipstream trust docs');
      return [...asInstalled, ...(await measurePaced(hosts, AFTER_TRUST))];
    },
  );
  show('Slow tools, server parked, first session (medians, ms)', paced);
  show('One local call a step, 200 steps, unpaced (median ms a step)', await measureOverhead());
  show('From starting dsh to ready, with three servers (median ms)', await measureStartUp());
  return paced;
}

/** Model time plus the critical path: each call starts when its arguments end, and none waits for another. */
function boundOf(script, requests) {
  const stepEnd = ({ end, callsDoneAt }, step) =>
    Math.max(end, ...callsDoneAt.map((at, index) => at + script[step][index].ms));
  return sum(requests.map((request, step) => stepEnd(request, step) - request.start));
}

async function measurePaced(hosts, workloads) {
  const rows = [];
  for (const [workload, scriptOf, measure] of workloads) {
    // The two hosts mostly sleep, so their turns run at the same time.
    const runs = [];
    for (const run of range(RUNS)) {
      const script = [...scriptOf(run), ANSWER];
      const [stock, plugin] = (await Promise.all(hosts.map((host) => firstSession(host, script)))).map(checked);
      if (plugin.requests[0].body.tools.some((tool) => tool.function.name === SLOW_TOOL)) {
        throw new Error('The server is not parked');
      }
      runs.push({
        stock: measure(stock),
        plugin: measure(plugin),
        overBound: plugin.ms / boundOf(script, plugin.requests),
        extraRequests: plugin.requests.length - stock.requests.length,
      });
    }
    const [stock, plugin, overBound, extraRequests] = Object.keys(runs[0]).map((key) =>
      median(runs.map((entry) => entry[key])),
    );
    const bound = measure === wholeTurn && { 'over bound %': round(100 * (overBound - 1), 1), extraRequests };
    rows.push({ workload, stock: round(stock, 0), plugin: round(plugin, 0), ratio: round(stock / plugin), ...bound });
  }
  return rows;
}

async function measureStartUp() {
  const servers = threeServers();
  const timeOf = (stock) => async () => {
    const startedAt = performance.now();
    const dsh = await boot({ stock, servers });
    const ms = performance.now() - startedAt;
    await dsh.stop();
    return ms;
  };
  const [stock, plugin] = await alternate(20, [true, false].map(timeOf));
  const added = median(plugin.map((ms, run) => ms - stock[run]));
  return [{ stock: round(median(stock), 0), plugin: round(median(plugin), 0), 'added (paired)': round(added, 0) }];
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
