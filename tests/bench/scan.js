// What hearing hints finds in real servers' catalogs, and what it and status cost, on real dsh.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { startHttpServer } from '../bed/http-server.js';
import { boot, call, declaredRead, lab, manyTools } from '../bed/index.js';
import { alternate, checked, median, round, show, sideBySide } from './measure.js';

const RUNS = 40;

export async function run({ data }) {
  await catalogs(join(data, 'catalogs'));
  await largeOutputs();
  await largeStatus();
}

async function catalogs(folder) {
  const servers = Object.fromEntries(
    readdirSync(folder).map((file) => [
      file.replace('.json', ''),
      lab(JSON.parse(readFileSync(join(folder, file), 'utf8'))),
    ]),
  );
  const dsh = await boot({ servers });
  try {
    const session = await dsh.open();
    console.log(`\n${(await session.command('/slipstream scan')).text}`);
    console.log(/^MCP tools.*/m.exec((await session.command('/slipstream')).text)[0]);
    await session.command('/slipstream trust --all');
    const extra = Object.values(servers).reduce((count, server) => count + server.pids().length - 1, 0);
    console.log(`Extra server processes after scan and trust: ${extra}`);
  } finally {
    await dsh.stop();
  }
}

async function largeOutputs() {
  const calls = {
    'Shell call with no output, for comparison': call('bash', { command: 'true', description: 'Print' }),
    'Shell call with 50 MB of output': call('bash', {
      command: 'yes 0123456789 | head -c 50000000',
      description: 'Print',
    }),
    // dsh's own client closes a stdio connection at 10 MB.
    'MCP result of 9 MB, stdio': call('mcp__lab__get_large', { size: 9e6 }),
    'MCP result of 20 MB, HTTP': call('mcp__http__get_large', {}),
  };
  const http = await startHttpServer([declaredRead('get_large')], '0123456789\n'.repeat(20e6 / 11));
  await sideBySide(
    () => ({ servers: { lab: lab(), http: { url: http.url('/json') } } }),
    async (...hosts) => {
      const rows = [];
      for (const [workload, toolCall] of Object.entries(calls)) {
        const measure = (dsh) => async () => checked(await dsh.turn([[toolCall], 'Done.'])).ms;
        const [stock, plugin] = await alternate(RUNS, hosts.map(measure));
        const [fastest, slowest] = [Math.min(...stock), Math.max(...stock)].map((ms) => round(ms, 0));
        const added = median(plugin.map((ms, run) => ms - stock[run]));
        rows.push({ workload, stockMs: round(median(stock), 0), fastest, slowest, 'added (paired)': round(added, 0) });
      }
      show('Large outputs, with default settings', rows);
    },
  ).finally(http.close);
}

/** Ten parked servers of 300 declared reads each. The first status of a chat has nothing cached. */
async function largeStatus() {
  const tools = manyTools(300, 'get_report').map(({ name, ...rest }) => declaredRead(name, rest));
  const servers = Object.fromEntries(Array.from({ length: 10 }, (_, number) => [`s${number}`, lab(tools)]));
  const dsh = await boot({ profile: 'web', servers });
  const measure = async (workload, turns) => {
    const timings = [];
    for (let chat = 0; chat < 5; chat++) {
      const session = await dsh.open();
      if (turns) await session.turn(turns);
      await dsh.inHost(startWatchingForBlocks);
      const startedAt = performance.now();
      const { text } = await session.command('/slipstream');
      timings.push([performance.now() - startedAt, await dsh.inHost(({ notes }) => notes.longestBlockMs())]);
      if (!text.includes('3000 of 3000 read-only')) throw new Error(`Status is wrong:\n${text}`);
    }
    const [answerMs, longestBlockMs] = [0, 1].map((column) => round(median(timings.map((row) => row[column])), 0));
    return { workload, answerMs, longestBlockMs };
  };
  try {
    const rows = [await measure('Chat with no message'), await measure('After a turn', ['Hello.'])];
    await (await dsh.open()).command('/slipstream trust --all');
    show("A chat's first status, with 3,000 tools", [...rows, await measure('After a turn, all trusted', ['Hello.'])]);
  } finally {
    await dsh.stop();
  }
}

/** Runs inside dsh. */
function startWatchingForBlocks({ notes }) {
  let [last, longest] = [performance.now(), 0];
  const tick = () => {
    [last, longest] = [performance.now(), Math.max(longest, performance.now() - last)];
  };
  const timer = setInterval(tick, 1);
  notes.longestBlockMs = () => {
    clearInterval(timer);
    tick();
    return longest;
  };
}
