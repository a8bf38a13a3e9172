// The recorded traces, and their split into tasks to tune on and tasks to score on.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { seededRandom } from '../../gateway/support.js';

/** `data` is the folder that holds `traces/`. The first, third, fifth... task of the file are for tuning. */
export function readDomain(data, name) {
  const path = join(data, 'traces', name);
  const lines = gunzipSync(readFileSync(`${path}.jsonl.gz`))
    .toString()
    .trim()
    .split('\n');
  const episodes = lines.map((line) => JSON.parse(line));
  const tasks = [...new Set(episodes.map(({ task }) => task))];
  const tools = JSON.parse(readFileSync(`${path}.tools.json`, 'utf8'));
  return {
    name,
    tools: tools.map(({ readOnly, pure, ...tool }) => ({ ...tool, prefetch: readOnly })),
    episodes: episodes.map((episode) => ({ ...episode, isForTuning: tasks.indexOf(episode.task) % 2 === 0 })),
  };
}

export function shuffled(items, seed) {
  const random = seededRandom(seed);
  return items
    .map((item) => [random(), item])
    .sort(([a], [b]) => a - b)
    .map(([, item]) => item);
}
