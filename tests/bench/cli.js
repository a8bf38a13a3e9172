// The command line, on a small profile and on one ten times as large.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { addPlugin, runCli, runDsh } from '../bed/cli.js';
import { lab, manyTools, serverRows } from '../bed/index.js';
import { librarySession } from '../gateway/library.js';
import { busyDay, writeLedger } from '../support/ledgers.js';
import { scratch } from '../support/scratch.js';
import { alternate, median, range, round, show } from './measure.js';

export async function run() {
  const rows = {};
  for (const [size, scale] of [
    ['2 servers, 100 sessions, 40 days', 1],
    ['20 servers, 1,000 sessions, 400 days', 10],
  ]) {
    const home = scratch();
    await addPlugin(home, 'headless');
    const servers = Object.fromEntries(range(2 * scale).map((number) => [`s${number}`, lab(manyTools(50))]));
    const entries = serverRows(servers).map((row) => `- insert: [${JSON.stringify(row)}]\n`);
    writeFileSync(join(home, 'profiles/headless/cordis.patch.yml'), entries.join(''));
    const tools = range(10 * scale).map((number) => `mcp__s0__report_${number}`);
    writeLedger(home, 40 * scale, () => busyDay(1, tools));
    const traces = join(home, 'traces.jsonl');
    writeFileSync(
      traces,
      range(100 * scale)
        .map((seed) => JSON.stringify(librarySession(seed + 1)))
        .join('\n'),
    );
    const commands = [
      '--version',
      'status',
      'disable',
      'enable',
      'doctor',
      'scan',
      'trust s0 report_1',
      'train',
      'report --since all',
      'report --since all --html page.html',
    ];
    const timed = (start) => async () => {
      const startedAt = performance.now();
      const { code, out } = await start();
      if (code) throw new Error(out);
      return performance.now() - startedAt;
    };
    const runs = commands.map((line) =>
      timed(() => runCli(home, ...line.split(' '), ...(line === 'train' ? [traces] : []))),
    );
    runs.push(timed(() => runDsh(home, ['--profile', 'headless', '--dump-config'])));
    const times = [];
    for (const _ of range(3)) times.push((await alternate(1, runs)).flat());
    for (const [index, name] of [...commands, "dsh's own --dump-config"].entries()) {
      rows[name] = { ...rows[name], [size]: round(median(times.map((run) => run[index])), 0) };
    }
  }
  show('Command line (median ms)', rows);
}
