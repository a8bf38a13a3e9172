// The toolkit on Node, Deno and Bun.
import { join } from 'node:path';
import { PROJECT } from '../bed/install.js';
import { startModel } from '../bed/model.js';
import { runDocumentedLoop, runScript, runtimes } from '../support/documented-loop.js';
import { median, PACE, range, round, show } from './measure.js';
import { ANSWER, fanOut, threeServers } from './workloads.js';

const CHUNKS_IN_A_MEGABYTE = 1e6 / 8;

export async function run() {
  show('The loop of docs/toolkit.md on the fan-out turn (medians of six orders, ms)', await measureLoop());
  const times = {};
  const perChunk = {};
  for (const [name, runtime] of Object.entries(runtimes())) {
    const timings = await runScript(runtime, join(PROJECT, 'tests/bench/toolkit-timings.js'));
    for (const [work, sizes] of Object.entries(timings))
      times[work] = { ...times[work], [name]: sizes.map((ms) => round(ms, 1)).join(' / ') };
    const [on, off] = Object.values(timings).map(([, large]) => round((large * 1e5) / CHUNKS_IN_A_MEGABYTE, 0));
    perChunk[name] = { 'fast path': on, 'fast path off': off };
  }
  show('Toolkit (median ms, at the size named / at ten times that)', times);
  show('DSML filter on prose (ns for a chunk of 8 characters)', perChunk);
}

/** With no tool named as a read, the same loop runs its calls one by one after each response. */
async function measureLoop() {
  const model = await startModel(PACE);
  const server = threeServers().docs;
  const rows = [];
  for (const [name, runtime] of Object.entries(runtimes())) {
    const time = async (reads, order) => {
      const script = [...fanOut(order), ANSWER];
      const { answer, ms, requests } = await runDocumentedLoop(runtime, model, { server, reads, script });
      const read = requests.at(-1).body.messages.filter(({ content }) => /Ticket \d/.test(content));
      if (answer !== ANSWER || read.length !== 12) throw new Error(`The loop failed on ${name}: ${answer}`);
      return ms;
    };
    // The loops mostly wait, so several can run at once.
    const medianFor = async (reads) => median(await Promise.all(range(6).map((order) => time(reads, order))));
    const [serial, early] = [await medianFor([]), await medianFor(['read_text_file'])];
    rows.push({
      runtime: name,
      serial: round(serial, 0),
      'early starts': round(early, 0),
      ratio: round(serial / early),
    });
  }
  model.close();
  return rows;
}
