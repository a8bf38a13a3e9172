// Usage: npm run bench -- [--data FOLDER] [--chart FILE] [NAME...]
import { spawnSync } from 'node:child_process';
import { realpathSync, writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { installHost, NODE } from '../bed/install.js';
import { chart } from './chart.js';

const NAMES = [
  'loop',
  'gate',
  'prefetch',
  'predictor',
  'proxy',
  'scan',
  'repairs',
  'connection',
  'report',
  'strain',
  'toolkit',
  'cli',
];
const NEED_DATA = ['prefetch', 'predictor', 'proxy', 'scan'];
const CHARTED = /^Fan-out turn|^Eight|^Retail/;

const { values, positionals } = parseArgs({
  options: { data: { type: 'string' }, chart: { type: 'string' } },
  allowPositionals: true,
});
const unknown = positionals.find((name) => !NAMES.includes(name));
if (unknown) throw new Error(`There is no benchmark "${unknown}". There are: ${NAMES.join(', ')}`);

installHost();
// Every figure comes from the pinned Node, whichever one started this.
if (process.execPath !== realpathSync(NODE))
  process.exit(spawnSync(NODE, process.argv.slice(1), { stdio: 'inherit' }).status ?? 1);

console.log(`Node ${process.version}, ${cpus().length} cores of ${cpus()[0].model}. Real dsh; the model is scripted.`);
const rows = [];
for (const name of positionals.length ? positionals : NAMES) {
  if (NEED_DATA.includes(name) && !values.data) console.log(`\nSkipped ${name}: it needs --data.`);
  else rows.push(await (await import(`./${name}.js`)).run(values));
}
if (values.chart)
  writeFileSync(values.chart, chart(rows.flat().filter((row) => row?.ratio && CHARTED.test(row.workload))));
