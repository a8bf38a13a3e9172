// Someone else's predictor: it offers whatever is in the file PREDICTIONS, and logs what it is sent to LOG.
import { appendFileSync, readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

const { PREDICTIONS, LOG } = process.env;
const log = (entry) => appendFileSync(LOG, `${JSON.stringify(entry)}\n`);

log({ name: 'boot', arguments: { pid: process.pid, env: process.env } });
createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line);
  if (method === 'tools/call') log(params);
  const predictions = JSON.parse(readFileSync(PREDICTIONS, 'utf8'));
  if (id === undefined || predictions === 'hang') return;
  const result = method === 'initialize' ? {} : { content: [{ type: 'text', text: JSON.stringify({ predictions }) }] };
  console.log(JSON.stringify({ jsonrpc: '2.0', id, result }));
});
