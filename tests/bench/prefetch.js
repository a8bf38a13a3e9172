// Retail episodes replayed through real dsh with 1 s tools, after training on the tuning tasks. None of those is scored.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { runCli } from '../bed/cli.js';
import { call, lab } from '../bed/index.js';
import { scratch } from '../support/scratch.js';
import { PACE, range, round, show, sideBySide, sum, waitAfter } from './measure.js';
import { readDomain } from './predictor/traces.js';

const AT_ONCE = 7;
const inDsh = (name) => `mcp__shop__${name}`;

export async function run({ data }) {
  const { tools, episodes: all } = readDomain(data, 'retail');
  const scoredTasks = new Set(all.flatMap(({ task, isForTuning }) => (isForTuning ? [] : task)));
  const episodes = [...scoredTasks].map((task, index) => all.filter((episode) => episode.task === task)[index % 3]);
  const reads = tools.flatMap(({ name, prefetch }) => (prefetch ? inDsh(name) : []));
  const home = await trainedHome(all.filter(({ isForTuning }) => isForTuning));

  const config = { readOnly: reads, gate: false, prefetch: { tools: reads } };
  const options = (isStock) => ({
    config,
    pace: PACE,
    servers: { shop: replayServer(tools, episodes) },
    ...(!isStock && { home }),
  });
  const [stock, plugin] = await sideBySide(options, (...hosts) =>
    Promise.all(hosts.map((host) => replay(host, episodes, reads))),
  );
  if (JSON.stringify(stock.results) !== JSON.stringify(plugin.results))
    throw new Error('The replay gave different results');
  const row = (workload, key) => ({
    workload,
    stock: round(stock[key], 0),
    plugin: round(plugin[key], 0),
    ratio: round(stock[key] / plugin[key]),
    'gone %': round(100 * (1 - plugin[key] / stock[key]), 1),
  });
  return show(`${episodes.length} retail episodes (total ms)`, [
    row('Retail replay: waiting for reads', 'readWait'),
    row('Retail replay: whole turns', 'ms'),
  ]);
}

async function trainedHome(episodes) {
  const [home, path] = [scratch(), join(scratch(), 'traces.jsonl')];
  const renamed = (event) => ({ ...event, calls: event.calls?.map((made) => ({ ...made, name: inDsh(made.name) })) });
  writeFileSync(path, episodes.map(({ events }) => JSON.stringify({ events: events.map(renamed) })).join('\n'));
  const { code, out } = await runCli(home, 'train', path);
  if (code) throw new Error(out);
  return home;
}

/** Answers each call with its first recorded result. */
function replayServer(tools, episodes) {
  const calls = episodes.flatMap(({ events }) => events.flatMap((event) => event.calls ?? [])).reverse();
  const repliesOf = (name) =>
    Object.fromEntries(
      calls.flatMap((made) =>
        made.name === name ? [[JSON.stringify(Object.entries(made.args).sort()), made.result]] : [],
      ),
    );
  return lab(
    tools.map(({ name, description, parameters }) => ({
      name,
      description,
      inputSchema: parameters,
      ms: 1000,
      replies: repliesOf(name),
    })),
  );
}

async function replay(host, episodes, reads) {
  const totals = { ms: 0, readWait: 0, results: [] };
  const queue = episodes.entries();
  const work = async () => {
    for (const [index, { events }] of queue) {
      const session = await host.open();
      totals.results[index] = [];
      for (const { prompt, steps } of turnsOf(events, index)) {
        const { ms, requests, results } = await session.turn(
          steps.map(({ text, calls }) => [...(text ? [text] : []), ...calls]),
          { prompt },
        );
        const isReadStep = ({ calls }) => calls.length && calls.every(({ name }) => reads.includes(name));
        totals.ms += ms;
        totals.readWait += sum(steps.map((step, position) => (isReadStep(step) ? waitAfter(requests, position) : 0)));
        totals.results[index].push(results);
      }
      await session.close();
    }
  };
  await Promise.all(range(AT_ONCE).map(work));
  return totals;
}

function turnsOf(events, episode) {
  const turns = [];
  for (const { type, text, calls } of events) {
    // The scripted model finds a turn by its prompt, so trailing spaces tell equal prompts apart.
    if (type === 'user') turns.push({ prompt: text + ' '.repeat(episode), steps: [] });
    else turns.at(-1)?.steps.push({ text, calls: calls.map(({ name, args }) => call(inDsh(name), args)) });
  }
  return turns.filter(({ steps }) => steps.length);
}
