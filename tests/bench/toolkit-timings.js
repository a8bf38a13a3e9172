// Times the built toolkit at two sizes on whichever runtime runs this file, and prints JSON.
import process from 'node:process';
import { fileURLToPath } from 'node:url';
import {
  createDsmlFilter,
  createScheduler,
  parseDsml,
  searchTools,
  spawnBridge,
  userMessages,
} from '../../dist/index.js';
import { toDsml } from '../support/dsml.js';

const options = { tools: ['write'] };
const list = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const word = (number) => ((number * 2654435761) % 4999).toString(36).replace(/\d/g, (digit) => 'aeioutnsrl'[digit]);
const sentence = (seed, words) => list(words, (index) => word(seed * 31 + index)).join(' ');
const block = (content) => toDsml([{ name: 'write', args: { content } }]);

function streaming(text, settings) {
  const chunks = text.match(/.{1,8}/gs);
  return () => {
    const filter = createDsmlFilter({ ...options, ...settings });
    let shown = 0;
    for (const chunk of chunks) shown += filter.push(chunk).length;
    return shown + filter.end().text.length;
  };
}

const prose = (size) => `${sentence(1, 12)}, \`code\`.\n\n`.repeat(size / 10).slice(0, size);
const catalog = (count) =>
  list(count, (index) => ({
    name: `mcp__s${index % 40}__${word(index)}_${word(index + 7)}`,
    description: sentence(index, 30),
  }));
const bridge = spawnBridge({
  command: 'node',
  args: [fileURLToPath(new URL('../support/unruly-server.js', import.meta.url))],
});

/** Each takes the scale, 1 or 10, and returns the work to time. */
const CASES = {
  'DSML stream, 1 MB of prose': (scale) => streaming(prose(1e6 * scale)),
  'the same, fast path off': (scale) => streaming(prose(1e6 * scale), { fastPath: false }),
  'DSML stream, 1 MB of <': (scale) => streaming('<'.repeat(1e6 * scale)),
  'DSML stream, 1 MB never closed': (scale) => streaming(block('x'.repeat(1e6 * scale)).slice(0, -70)),
  'parseDsml, 1 MB of blocks and prose': (scale) => {
    const text = `${prose(100)}\n\n${block('x'.repeat(60))}\n\n`.repeat(3000 * scale);
    return () => parseDsml(text, options);
  },
  'scheduler, 10,000 calls': (scale) => {
    const effects = list(1e4 * scale, (index) => ({
      kind: index % 3 ? 'read' : 'write',
      paths: [`src/${index % 50}.ts`],
    }));
    return () => {
      const pool = createScheduler();
      for (const effect of structuredClone(effects)) pool.add(async () => 1, effect);
      return pool.drain();
    };
  },
  'searchTools, index 500 tools': (scale) => {
    const tools = catalog(500 * scale);
    return () => searchTools([...tools], 'any', 5);
  },
  'searchTools, 100 queries on 500 tools': (scale) => {
    const tools = catalog(500 * scale);
    return () => list(100, (index) => searchTools(tools, sentence(index, 8), 5));
  },
  'userMessages, 100,000 events': (scale) => {
    const events = list(1e5 * scale, (index) => ({
      type: index % 20 ? 'assistant/chunk' : 'user/message',
      data: { source: { kind: 'user' }, content: [{ type: 'text', text: 'hi' }] },
    }));
    return () => userMessages(events);
  },
  'bridge, 10 calls with 200 KB answers': (scale) => async () => {
    for (let call = 0; call < 10 * scale; call++) await bridge.callTool('huge');
  },
};

const timings = {};
for (const [name, prepare] of Object.entries(CASES)) {
  timings[name] = [];
  for (const scale of [1, 10]) {
    const work = prepare(scale);
    const times = [];
    for (let run = 0; run < 5; run++) {
      const startedAt = performance.now();
      await work();
      times.push(performance.now() - startedAt);
    }
    timings[name].push(times.sort((a, b) => a - b)[2]);
  }
}
await bridge.close();
process.stdout.write(JSON.stringify(timings));
