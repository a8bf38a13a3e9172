// What `report` says was saved, beside the real difference from stock dsh, with default settings.
import { setTimeout as sleep } from 'node:timers/promises';
import { runCli } from '../bed/cli.js';
import { call, declaredRead, lab } from '../bed/index.js';
import { scratch } from '../support/scratch.js';
import { checked, PACE, range, round, show, sideBySide } from './measure.js';
import { ANSWER, fanOut, firstSession, SLOW_TOOL, slowRead, threeServers } from './workloads.js';

const RUNS = 2;
const STOP_AFTER_MS = 5000;
const STATUS = call('mcp__wide__get_status');
const find = call('tool_gate', { action: 'find', query: SLOW_TOOL });
const wrapped = ({ name, args }) => call('tool_gate', { tool: name, arguments: args, action: 'call' });
const lookups = (tool, ms) => [range(6).map((key) => call(`mcp__${tool}`, { key: `${key}`, ms }))];
const shell = (command) => call('bash', { command, description: 'Run a command' });
const coding = () => [
  call('write', { file_path: 'sum.js', content: 'console.log("total", 1 + 2);\n' }),
  [call('glob', { pattern: '*.js' }), call('grep', { pattern: 'total' })],
  shell('node sum.js'),
];

/** Each is the script for both hosts, and what the model does instead where the server is parked. */
const AS_INSTALLED = {
  'Fan-out turn': [fanOut],
  'Fan-out turn, find and tool_gate calls': [fanOut, (steps) => [find, ...steps.map((step) => step.map(wrapped))]],
  'One lookup, with find': [() => [slowRead(500)], (steps) => [find, ...steps]],
  'A server that queues': [() => lookups('queue__get_row', 500)],
  'A server that refuses a second call': [() => lookups('locked__get_row', 300)],
  'Local coding turn': [coding],
};
const AFTER_TRUST = {
  'The same lookup in every turn, after trust with guess': [() => [STATUS]],
  'Fan-out turn, after trust': [fanOut],
  'A server that queues, after trust': [() => lookups('queue__get_row', 500)],
  'Stop during six 20 s lookups, after trust': [() => lookups('wide__get_row', 20_000), undefined, stopped],
};

export async function run() {
  // The hosts mostly sleep, so the two pairs run at the same time.
  const rows = await Promise.all([measure(AS_INSTALLED, false), measure(AFTER_TRUST, true)]);
  return show(`Time saved, as reported and as measured (ms a turn, mean of ${RUNS})`, rows.flat());
}

function measure(workloads, isTrusted) {
  const servers = () => ({
    ...threeServers(),
    queue: lab([declaredRead('get_row', { workers: 1 })]),
    locked: lab([declaredRead('get_row', { atOnce: 1 })]),
    wide: lab([declaredRead('get_row'), declaredRead('get_status', { ms: 600 })]),
  });
  return sideBySide(
    () => ({ pace: PACE, servers: servers() }),
    async (stock, plugin) => {
      const savedMs = async () => JSON.parse((await runCli(plugin.home, 'report', '--json')).out).savedMs;
      await Promise.all([stock, plugin].map((host) => completed(host, [slowRead(10), ...coding()])));
      if (isTrusted) {
        for (const words of ['--all', 'wide get_status guess'])
          await (await plugin.open()).command(`/slipstream trust ${words}`);
        // The predictor has to see the habit first.
        for (const _ of range(5)) await Promise.all(range(6).map(() => completed(plugin, [STATUS])));
      }
      const rows = [];
      for (const [workload, [scriptOf, whenParked = (steps) => steps, play = completed]] of Object.entries(workloads)) {
        const before = await savedMs();
        let realMs = 0;
        for (const run of range(RUNS)) {
          const turns = await Promise.all([play(stock, scriptOf(run)), play(plugin, whenParked(scriptOf(run)))]);
          realMs += turns[0].ms - turns[1].ms;
        }
        const [real, reported] = [realMs, (await savedMs()) - before].map((ms) => round(ms / RUNS, 0));
        // Where nothing differs, the real figure is noise and a ratio would mean nothing.
        const error = Math.abs(real) > 200 && { 'error %': round(100 * (reported / real - 1), 1) };
        rows.push({ workload, real, reported, ...error });
      }
      return rows;
    },
  );
}

async function completed(host, steps) {
  return checked(await firstSession(host, [...steps, ANSWER]));
}

async function stopped(host, steps) {
  const session = await host.open({ folder: scratch() });
  const [turn] = await Promise.all([session.turn(steps), sleep(STOP_AFTER_MS).then(session.cancel)]);
  return turn;
}
