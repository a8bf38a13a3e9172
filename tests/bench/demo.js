// One turn in real dsh, without and with the plugin at its default settings, drawn as timelines.
import { isDeepStrictEqual } from 'node:util';
import { installHost } from '../bed/install.js';
import { checked, PACE, sideBySide } from './measure.js';
import { ANSWER, fanOut, firstSession, threeServers } from './workloads.js';

const COLUMNS = Math.min(process.stdout.columns || 80, 120) - 14;
const paint = (colour, text) =>
  process.stdout.isTTY && !process.env.NO_COLOR ? `\x1b[${colour}m${text}\x1b[0m` : text;

/** Runs in the host: notes when each tool's body really runs. */
function recordSpans({ ctx, notes }) {
  notes.spans = [];
  ctx.on('tools/execute', async (_exec, next) => {
    const span = { start: Date.now() };
    notes.spans.push(span);
    const result = await next();
    span.end = Date.now();
    return result;
  });
}

async function play(host) {
  const turn = checked(await firstSession(host, [...fanOut(0), ANSWER]));
  return { ...turn, spans: await host.inHost(({ notes }) => notes.spans.splice(0)) };
}

function draw(title, { ms, requests, spans }, longestMs) {
  const column = (time) => Math.round(((time - requests[0].start) / longestMs) * COLUMNS);
  const lane = (list, mark) =>
    list.reduce(
      (line, { start, end }) => line.padEnd(column(start)).padEnd(Math.max(column(end), column(start) + 1), mark),
      '',
    );
  console.log(`\n${title}: ${(ms / 1000).toFixed(2)} s`);
  console.log(`  model   ${paint(36, lane(requests, '▒'))}`);
  for (const call of [0, 1, 2, 3, 4, 5])
    console.log(`  call ${call + 1}  ${paint(33, lane([spans[call], spans[call + 6]], '█'))}`);
}

installHost();
console.log('One turn in real dsh: two steps of six calls to a real MCP server, each 0.5 to 0.9 s, then an answer.');
console.log(
  `The model is scripted (${PACE.firstTokenMs} ms to first token, ${PACE.tokensPerSecond} tokens/s), so no API key is needed. About 30 s...`,
);
const options = () => ({ pace: PACE, servers: threeServers() });
const [stock, installed, trusted] = await sideBySide(options, async (...hosts) => {
  for (const host of hosts) await host.inHost(recordSpans);
  const turns = await Promise.all(hosts.map(play));
  await (await hosts[1].open()).command('/slipstream trust docs');
  return [...turns, await play(hosts[1])];
});
draw('Stock dsh', stock, stock.ms);
const ratio = ({ ms }) => `${(stock.ms / ms).toFixed(2)}x as fast`;
draw(`With dsh-slipstream, as installed (${ratio(installed)})`, installed, stock.ms);
draw(`After /slipstream trust docs (${ratio(trusted)})`, trusted, stock.ms);
const isSame = [installed, trusted].every(({ results }) => isDeepStrictEqual(results, stock.results));
console.log(`\nThe tool results are ${isSame ? 'identical' : 'DIFFERENT'}.`);
process.exitCode = isSame ? 0 : 1;
