// What each part of the predictor is worth, and whether its constants are the best of their neighbours.
// Every choice is made on the tuning tasks. The scored tasks are replayed apart, and only reported.
// Usage: node tests/bench/predictor/ablation.js DATA_FOLDER rival|parts|tune [SHUFFLES]
import { fileURLToPath } from 'node:url';
import { isDeepStrictEqual } from 'node:util';
import { HABITS } from '../../gateway/habits.js';
import { step } from '../../gateway/library.js';
import { seededRandom } from '../../gateway/support.js';
import { range, round, show, sum } from '../measure.js';
import { simpleRival } from './simple-rival.js';
import { readDomain, shuffled } from './traces.js';
import { buildVariant, CONSTANTS, PARTS, scaled } from './variants.js';

const MAX_WASTE_PER_HIT = 2;

/** Each workload is a list of tools and of episodes. `tuning` and `scored` share no task. */
export function workloads(data) {
  const domains = ['retail', 'airline'].map((name) => readDomain(data, name));
  domains.push({ ...domains[0], name: 'retail through a proxy', isProxied: true });
  const half = (isTuning) =>
    domains.map((domain) => ({
      ...domain,
      name: `${domain.name}, ${isTuning ? 'tuning' : 'scored'}`,
      episodes: domain.episodes.filter(({ isForTuning }) => isForTuning === isTuning),
    }));
  return { tuning: [...half(true), madeUpHabits()], scored: half(false) };
}

function madeUpHabits() {
  const random = seededRandom(5);
  const number = () => 1000 + Math.floor(random() * 9000);
  const habits = Object.values(HABITS);
  return {
    name: 'made-up habits',
    tools: habits.flatMap(({ tools }) => tools),
    episodes: habits.flatMap(({ sessionOf }) => range(20).map(() => ({ events: [...sessionOf(number), step()] }))),
  };
}

/** A proxy sees one call after another, with no user text and no end to a session. */
function asOneConnection(episodes) {
  return {
    events: episodes.flatMap(({ events }) => events.flatMap(({ calls = [] }) => calls.map((made) => step(made)))),
  };
}

/** Cold starts, one for each shuffle. A guess counts once, and only in the step that it was made for. */
export function score(createPredictor, { tools, episodes, isProxied }, shuffles) {
  const isRead = ({ name }) => tools.some((tool) => tool.prefetch && tool.name === name);
  let [reads, hits, guesses] = [0, 0, 0];
  for (const seed of range(shuffles)) {
    const predictor = createPredictor(tools, seed);
    const inOrder = shuffled(episodes, seed + 1);
    for (const { events } of isProxied ? [asOneConnection(inOrder)] : inOrder) {
      let message;
      for (const { type, text, calls } of events) {
        if (type === 'user') {
          message = message ? `${message}\n${text}` : text;
          continue;
        }
        const offered = predictor.predict('replay', message, 3);
        const isMade = (guess) =>
          calls.some(({ name, args }) => guess.tool === name && isDeepStrictEqual(guess.arguments, args));
        message = undefined;
        reads += calls.filter(isRead).length;
        hits += offered.filter(isMade).length;
        guesses += offered.length;
        for (const call of calls)
          predictor[isProxied ? 'observeWithoutUser' : 'observe']('replay', { isError: false, ...call });
      }
      predictor.endSession('replay');
    }
  }
  return { hitPercent: (100 * hits) / reads, wastedPerHit: (guesses - hits) / hits };
}

const described = ({ hitPercent, wastedPerHit }) => `${round(hitPercent, 1)}% at ${round(wastedPerHit)}`;

/** The rival gets the threshold that serves it best on the tuning tasks, within the same budget of waste. */
export async function compareWithRival({ tuning, scored }, shuffles) {
  const rivalAt = (leastShare) => (tools) => simpleRival(tools, leastShare);
  const predictor = await buildVariant([]);
  const rows = scored.flatMap((workload, index) => {
    if (workload.isProxied) return [];
    const [best] = [0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5]
      .map((leastShare) => ({ leastShare, ...score(rivalAt(leastShare), tuning[index], 1) }))
      .filter(({ wastedPerHit }) => wastedPerHit <= MAX_WASTE_PER_HIT)
      .sort((a, b) => b.hitPercent - a.hitPercent);
    return {
      tasks: workload.name,
      predictor: described(score(predictor, workload, shuffles)),
      'simple rival': described(score(rivalAt(best?.leastShare ?? 0.5), workload, shuffles)),
    };
  });
  return show('Exact hits, and wasted guesses per hit', rows);
}

/** Prints the points of hit rate that each variant loses against the predictor as it is. */
export async function compareVariants(variants, list, shuffles) {
  const scoresOf = async (patches) => {
    const variant = await buildVariant(patches);
    return list.map((workload) => score(variant, workload, shuffles));
  };
  const whole = await scoresOf([]);
  console.log(['Points lost', ...list.map(({ name }) => name)].join(' | '));
  console.log(['(as it is)', ...whole.map(described)].join(' | '));
  for (const [name, patches] of Object.entries(variants)) {
    const scores = await scoresOf(patches);
    const lost = scores.map(({ hitPercent }, index) => round(whole[index].hitPercent - hitPercent, 1));
    const extraWaste = sum(scores.map(({ wastedPerHit }, index) => wastedPerHit - whole[index].wastedPerHit));
    console.log([name, ...lost, `waste per hit changes by ${round(extraWaste / list.length)}`].join(' | '));
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const [data, what, count = 6] = process.argv.slice(2);
  if (!['rival', 'parts', 'tune'].includes(what)) throw new Error('usage: DATA_FOLDER rival|parts|tune [SHUFFLES]');
  const { tuning, scored } = workloads(data);
  const neighbours = CONSTANTS.flatMap((name) =>
    [0.5, 2].map((factor) => [`${name} × ${factor}`, [scaled(name, factor)]]),
  );
  if (what === 'rival') await compareWithRival({ tuning, scored }, Number(count));
  if (what === 'parts') await compareVariants(PARTS, [...tuning, ...scored], Number(count));
  if (what === 'tune') await compareVariants(Object.fromEntries(neighbours), tuning, Number(count));
}
