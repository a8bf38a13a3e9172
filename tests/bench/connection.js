// The way to the model, over TLS through a simulated link: stock, the default settings, and early upload.
import { setTimeout as sleep } from 'node:timers/promises';
import { boot, call } from '../bed/index.js';
import { connectionsOf, through } from '../bed/link.js';
import { alternate, checked, median, range, round, show, sum } from './measure.js';

const FAST = { name: '40 ms, 20 Mbit/s', roundTripMs: 40, megabitsPerSecond: 20 };
const SLOW = { name: '200 ms, 5 Mbit/s', roundTripMs: 200, megabitsPerSecond: 5 };
const STOCK = { stock: true };
const SETUPS = [STOCK, {}, { config: { connection: { earlyUpload: true } } }];
/** The system prompt and the tool definitions, which every request carries. */
const BASE_BYTES = 32_000;
const WARM_UP_TURNS = 3;

const reads = (count) => range(count).map((step) => call('read', { file_path: `${step % 2}.txt` }));

/** Boots one dsh for each setup, each with a link of its own, and stops them after `action`. */
async function withHosts(setups, link, pace, action) {
  const hosts = await Promise.all(
    setups.map(async (setup) => {
      const path = {};
      const files = { '0.txt': 'zero', '1.txt': 'one' };
      const dsh = await boot({ ...setup, ...through(path, link), pace, files });
      await dsh.inHost(({ ctx, notes }) => {
        notes.resultTimes = [];
        ctx.on('tools/result', () => void notes.resultTimes.push(performance.timeOrigin + performance.now()));
      });
      return { ...dsh, ...path };
    }),
  );
  try {
    return await action(hosts);
  } finally {
    await Promise.all(hosts.map((host) => host.stop()));
  }
}

/** One turn, with one call a step, whose requests have about `bytes`. */
async function measure(host, responses, bytes = BASE_BYTES) {
  host.front.requests = [];
  const session = await host.open();
  const prompt = `${session.id} ${'history '.repeat((bytes - BASE_BYTES) / 8)}`;
  const { ms } = checked(await session.turn(responses, { prompt, forget: true }));
  const requests = host.front.requests.filter((request) => request.isStep);
  const resultTimes = await host.inHost(({ notes }) => notes.resultTimes.splice(0));
  const waits = resultTimes.map((time, step) => requests[step + 1].receivedAt - time);
  return { ms, requests, waits, session };
}

/** The milliseconds that status says were saved on the connection since the plugin loaded. */
async function claimedMs(session) {
  const { text } = await session.command('/slipstream status');
  return sum([...text.matchAll(/(?:Keep-alive|Early upload): saved about (\d+)/g)].map(([, ms]) => Number(ms)));
}

function connections() {
  const responses = [...reads(14), call('bash', { command: 'sleep 10', description: 'Wait' }), ...reads(14)];
  return withHosts(SETUPS, FAST, undefined, async (hosts) => {
    const turns = await Promise.all(hosts.map((host) => measure(host, responses)));
    const [stock, byDefault, earlyUpload] = turns.map(({ requests }) => connectionsOf(requests));
    return [{ measure: 'Connections in 30 steps with a 10 s tool', stock, byDefault, earlyUpload }];
  });
}

/** The hosts run at once, each out of step with the others, since they spend nearly all their time waiting. */
const together = (hosts, action) =>
  Promise.all(hosts.map((host, index) => sleep(index * 330).then(() => action(host))));

function waitsOn(link, firstTokenMs, calls) {
  return withHosts(SETUPS, link, { firstTokenMs, tokensPerSecond: 140 }, async (hosts) => {
    const rows = [];
    for (const kB of [40, 500]) {
      const turns = await together(hosts, (host) => measure(host, reads(calls), kB * 1000));
      const [stock, byDefault, earlyUpload] = turns.map(({ waits }) => median(waits));
      rows.push({
        link: link.name,
        kB: Math.round(turns[0].requests[3].body.length / 1000),
        stock: round(stock, 0),
        byDefault: round(byDefault, 0),
        earlyUpload: round(earlyUpload, 0),
        'x by default': round(stock / byDefault, 1),
        'x with early upload': round(stock / earlyUpload, 1),
      });
    }
    return rows;
  });
}

function codingTurn() {
  const stepCount = 8;
  return withHosts(SETUPS, FAST, { firstTokenMs: 2000, tokensPerSecond: 140 }, async (hosts) => {
    const [stock, ...others] = await together(hosts, (host) => measure(host, reads(stepCount - 1), 300_000));
    const row = async ({ ms, session }, index) => ({
      setup: ['by default', 'early upload'][index],
      'stock ms': round(stock.ms, 0),
      ms: round(ms, 0),
      '% shorter': round(100 * (1 - ms / stock.ms), 1),
      'ms saved a step': round((stock.ms - ms) / stepCount, 0),
      'status says': round((await claimedMs(session)) / stepCount, 0),
    });
    return Promise.all(others.map(row));
  });
}

/** The server ends each response with its last event, so stock keeps its socket too and only our own cost shows. */
function overhead() {
  const setups = [STOCK, { config: { connection: false } }, {}];
  return withHosts(setups, { isDirect: true }, undefined, async (hosts) => {
    for (const { front } of hosts) front.beforeEnd = undefined;
    const stepTimes = async (host) => {
      const { requests } = await measure(host, reads(10));
      return requests.slice(1).map((request, step) => request.receivedAt - requests[step].receivedAt);
    };
    const runs = await alternate(
      30,
      hosts.map((host) => () => stepTimes(host)),
    );
    const [stock, connectionOff, byDefault] = runs.map((times) => round(median(times.slice(WARM_UP_TURNS).flat())));
    return [{ stock, connectionOff, byDefault, addedByConnection: round(byDefault - connectionOff) }];
  });
}

export async function run() {
  show('Connections to the model', await connections());
  show('From the last tool result to the server having the request, median ms', [
    ...(await waitsOn(FAST, 720, 7)),
    ...(await waitsOn(SLOW, 2000, 3)),
  ]);
  show(`A coding turn: 8 steps, 2 s to the first token, 300 kB, ${FAST.name}`, await codingTurn());
  show('A whole step on loopback with no delay, median ms', await overhead());
  console.log('\nThat the request bodies are the same by hash is a test: tests/e2e/early-upload.e2e.js');
  return [];
}
