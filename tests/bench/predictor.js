// Measures the gateway as a real process, through its protocol: accuracy, start, round trip and memory.
// Usage: node tests/bench/predictor.js DATA_FOLDER

import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { isDeepStrictEqual } from 'node:util';
import { LIBRARY_TOOLS, librarySession } from '../gateway/library.js';
import { play, startGateway } from '../gateway/support.js';
import { scratch } from '../support/scratch.js';
import { round } from './measure.js';
import { compareWithRival, workloads } from './predictor/ablation.js';
import { readDomain, shuffled } from './predictor/traces.js';

const PROTOCOLS = {
  'all episodes': { seeds: 5, select: (episodes) => episodes },
  // A quarter or a third of the episodes, so each run is noisier.
  'one trial per task': { seeds: 20, select: firstOfEachTask },
};

/** Prints and returns every figure. `data` is the folder that holds `traces/`. */
export async function run({ data }) {
  const domains = ['retail', 'airline'].map((name) => readDomain(data, name));
  const accuracy = await measureAccuracy(domains);
  console.table(accuracy);
  const rival = await compareWithRival(workloads(data), 6);
  const speed = await measureSpeed(domains[0]);
  console.table(speed);
  const memory = await measureMemory();
  console.table(memory);
  return { accuracy, rival, speed, memory };
}

async function measureAccuracy(domains) {
  const rows = [];
  for (const { name, tools, episodes } of domains) {
    for (const [protocol, { seeds, select }] of Object.entries(PROTOCOLS)) {
      const runs = [];
      for (let seed = 1; seed <= seeds; seed++) runs.push(await coldRun(tools, select(shuffled(episodes, seed))));
      const shares = runs.map(({ hits, reads }) => (100 * hits) / reads);
      const wastes = runs.map(({ hits, waste }) => waste / hits);
      rows.push({
        domain: name,
        protocol,
        hitPercent: round(mean(shares), 1),
        range: `${round(Math.min(...shares), 1)}-${round(Math.max(...shares), 1)}`,
        wastedPerHit: round(mean(wastes), 2),
        mostWasted: round(Math.max(...wastes), 2),
      });
    }
  }
  return rows;
}

/** Scored here, not by the gateway. A guess counts once, and only in the step that it was made for. */
function coldRun(tools, episodes) {
  return withGateway({ tools }, async (gateway) => {
    const readOnly = new Set(tools.filter(({ prefetch }) => prefetch).map(({ name }) => name));
    const score = { reads: 0, hits: 0, waste: 0 };
    for (const episode of episodes) {
      const predictions = await play(gateway, episode);
      for (const [index, { calls }] of episode.events.filter(({ type }) => type === 'assistant').entries()) {
        const unclaimed = predictions[index];
        for (const { name, args } of calls.filter(({ name }) => readOnly.has(name))) {
          const match = unclaimed.findIndex((guess) => guess.tool === name && isDeepStrictEqual(guess.arguments, args));
          score.reads++;
          if (match >= 0) score.hits += unclaimed.splice(match, 1).length;
        }
        score.waste += unclaimed.length;
      }
    }
    return score;
  });
}

async function measureSpeed({ tools, episodes }) {
  const home = scratch();
  const fillers = Array.from({ length: 5000 - tools.length }, (_, index) => ({
    ...tools[index % tools.length],
    name: `filler_${index}`,
  }));
  const small = await roundTrips({ home, tools }, episodes);
  const large = await roundTrips({ tools: [...fillers, ...tools] }, episodes);
  const starts = async (homeOf) => {
    const times = [];
    for (let count = 0; count < 15; count++) {
      const began = performance.now();
      await withGateway({ home: homeOf(), tools }, () => times.push(performance.now() - began));
    }
    return times;
  };
  const rowOf = (times) => ({ medianMs: round(quantile(times, 0.5), 2), p95Ms: round(quantile(times, 0.95), 2) });
  return {
    'ready, new home': rowOf(await starts(scratch)),
    'ready, trained model': rowOf(await starts(() => home)),
    [`prediction, ${tools.length} tools`]: rowOf(small),
    'prediction, 5000 tools': rowOf(large),
  };
}

function roundTrips(options, episodes) {
  return withGateway(options, async (gateway) => {
    const times = [];
    const ask = async (name, args) => {
      const began = performance.now();
      const answer = await gateway.ask(name, args);
      if (name === 'gw_predict_next') times.push(performance.now() - began);
      return answer;
    };
    for (const episode of shuffled(episodes, 1)) await play({ ask }, episode);
    return times;
  });
}

/** Resident megabytes after each fifth of the run. No session is ever reset, and every value is new. */
async function measureMemory() {
  const profile = (rounds, playRound) =>
    withGateway({ tools: LIBRARY_TOOLS }, async (gateway) => {
      const ask = (name, args) => name !== 'gw_reset' && gateway.ask(name, args);
      const row = {};
      for (let done = 1; done <= rounds; done++) {
        await playRound({ ask }, done);
        if (done % (rounds / 5) === 0) row[`${(100 * done) / rounds}%`] = residentMegabytes(gateway.pid);
      }
      return row;
    });
  const hugeSession = (seed) => {
    const session = librarySession(seed);
    session.events[1].calls[0].result = `row ${seed}-of-a-long-report\n`.repeat(250_000).slice(0, 5_000_000);
    return session;
  };
  return {
    // Each session has five calls.
    'MB over 100,000 calls': await profile(20_000, (gateway, seed) => play(gateway, librarySession(seed))),
    'MB over 500 results of 5 MB': await profile(500, (gateway, seed) => play(gateway, hugeSession(seed))),
  };
}

async function withGateway({ home = scratch(), tools }, work) {
  const gateway = startGateway(home);
  try {
    await gateway.ask('gw_register_tools', { tools });
    return await work(gateway);
  } finally {
    await gateway.close();
  }
}

function firstOfEachTask(episodes) {
  return episodes.filter(({ task }, index) => episodes.findIndex((episode) => episode.task === task) === index);
}

const residentMegabytes = (pid) => Math.round(Number(execFileSync('ps', ['-o', 'rss=', '-p', String(pid)])) / 1024);
const mean = (numbers) => numbers.reduce((sum, number) => sum + number, 0) / numbers.length;
const quantile = (numbers, share) => numbers.toSorted((a, b) => a - b)[Math.floor(share * numbers.length)];

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  if (!process.argv[2]) throw new Error('usage: node tests/bench/predictor.js DATA_FOLDER');
  await run({ data: process.argv[2] });
}
