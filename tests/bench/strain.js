// A very long session, very wide steps, and how fast a steer ends a wait.
import { setTimeout as sleep } from 'node:timers/promises';
import { call, lab } from '../bed/index.js';
import { alternate, checked, median, range, round, show, sideBySide } from './measure.js';

const config = { readOnly: 'mcp__lab__get', prefetch: { tools: 'mcp__lab__get', minLatencyMs: 0 } };
const get = (key, ms = 0) => call('mcp__lab__get', { key: `${key}`, ms });
const heapMb = (host) =>
  host.inHost(() => {
    globalThis.gc();
    return process.memoryUsage().heapUsed / 1e6;
  });

export function run() {
  return sideBySide(
    () => ({ config, servers: { lab: lab() } }),
    async (...hosts) => {
      show('Wide steps of 20 ms reads (median ms)', await measureWidth(hosts));
      show('From a steer to the end of a job_output wait that has 1 s left (median ms)', await measureSteer(hosts));
      show('One session of 2,000 steps, each with a read and with prefetch on', await measureLength(hosts));
    },
  );
}

async function measureWidth(hosts) {
  const rows = [];
  for (const calls of [20, 200]) {
    const script = [range(calls).map((key) => get(key, 20))];
    const [stock, plugin] = (
      await alternate(
        3,
        hosts.map((host) => async () => checked(await host.turn(script)).ms),
      )
    ).map(median);
    rows.push({ calls, stock: round(stock, 0), plugin: round(plugin, 0), ratio: round(stock / plugin) });
  }
  return rows;
}

async function measureSteer(hosts) {
  const once = async (host) => {
    const session = await host.open();
    const { results } = await session.turn([
      call('bash', { command: 'sleep 30', description: 'Sleep', run_in_background: true }),
    ]);
    const [id] = /bash-\d+/.exec(results[0]);
    const turn = session.turn([
      call('job_output', { job_id: id, wait: true, timeout_ms: 1300 }),
      call('job_kill', { job_id: id }),
    ]);
    await sleep(300);
    const steeredAt = Date.now();
    await session.steer('Stop.');
    checked(await turn);
    return (await session.events('tool/result'))[1].time - steeredAt;
  };
  const [stock, plugin] = (
    await alternate(
      5,
      hosts.map((host) => () => once(host)),
    )
  ).map(median);
  return [{ stock, plugin }];
}

async function measureLength(hosts) {
  const sessions = await Promise.all(hosts.map((host) => host.open()));
  const stretches = await alternate(
    20,
    hosts.map((host, side) => async (turn) => {
      const { ms } = checked(
        await sessions[side].turn(
          range(99).map((step) => get(`ID-${1000 + 100 * turn + step}`)),
          { forget: true },
        ),
      );
      return { ms: ms / 100, heap: await heapMb(host) };
    }),
  );
  return [0, 4, 8, 12, 16].map((turn) => {
    const [stock, plugin] = stretches.map((turns) => turns.slice(turn, turn + 4));
    const perStep = (turns) => round(median(turns.map(({ ms }) => ms)), 1);
    return {
      'up to step': 100 * (turn + 4),
      'stock ms a step': perStep(stock),
      'plugin ms a step': perStep(plugin),
      'stock heap MB': round(stock[3].heap, 1),
      'plugin heap MB': round(plugin[3].heap, 1),
    };
  });
}
