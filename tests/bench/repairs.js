// What the repair stage costs a clean response, and how often a rule fires on responses that need none.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { MODULES } from '../bed/install.js';
import { chunksOf, inPieces, repairStage, streamOf } from '../support/repair-stage.js';
import { alternate, median, round, show } from './measure.js';

const text = { type: 'string' };
const WRITE = {
  name: 'write',
  parameters: { type: 'object', properties: { file_path: text, content: text }, required: ['file_path', 'content'] },
};
const asWrite = (content) => ({ calls: [{ name: 'write', args: { file_path: 'a', content } }] });
const FILE_KINDS = {
  source: /\.([cm]?[jt]sx?|css|html|py|c|h|cc|sh)$/,
  lockfiles: /(^|[./-])lock(\.json|\.yaml)?$/,
  SVG: /\.svg$/,
  CSV: /\.[ct]sv$/,
  'JSON, YAML and Markdown': /\.(json|ya?ml|md)$/,
};

async function drain(stream) {
  const startedAt = performance.now();
  for await (const _ of stream);
  return performance.now() - startedAt;
}

/** Microseconds that `through` adds to each of `count` pieces, against the same pieces without it. */
async function addedMicroseconds(count, bare, through) {
  const repeats = Math.ceil(100_000 / count);
  const timed = (open) => async () => {
    let ms = 0;
    for (let repeat = 0; repeat < repeats; repeat++) ms += await drain(await open());
    return (ms * 1000) / repeats / count;
  };
  const [without, withStage] = await alternate(7, [timed(bare), timed(through)]);
  return round(median(withStage) - median(without));
}

async function costs(sample) {
  const stage = repairStage([WRITE]);
  const rows = [];
  for (const characters of [2000, 100_000, 1_000_000]) {
    const content = sample.slice(0, characters);
    const row = { characters };
    const responses = {
      reasoning: { reasoning: content, text: 'Done.' },
      text: { text: content },
      arguments: asWrite(content),
    };
    for (const [channel, response] of Object.entries(responses)) {
      const chunks = chunksOf(response, inPieces(4));
      row[`${channel}, µs a chunk`] = await addedMicroseconds(
        chunks.length,
        () => streamOf(chunks),
        () => stage.wrap(streamOf(chunks)),
      );
    }
    rows.push(row);
  }
  if (stage.fired.length || stage.warnings.length)
    throw new Error(`The sample was not clean: ${stage.fired}${stage.warnings}`);
  return rows;
}

/** The stage also stands between the socket and the adapter. One read holds one event or many. */
async function costOfARead() {
  const stage = repairStage([WRITE]);
  const event = Buffer.from(
    `data: ${JSON.stringify({ id: 'x'.repeat(180), choices: [{ delta: { content: 'word' } }] })}\n\n`,
  );
  const reads = Array(5000).fill(event);
  const response = () => new Response(ReadableStream.from(reads));
  const followed = async () => {
    stage.wrap(streamOf([]));
    return (await stage.follow(response())).body;
  };
  return [{ 'µs a network read': await addedMicroseconds(reads.length, () => response().body, followed) }];
}

async function firings(input, tools, responses, split) {
  const stage = repairStage(tools);
  let count = 0;
  for (const response of responses) {
    const before = stage.fired.length;
    const chunks = await stage.pass(chunksOf(response, split));
    // A retry is counted only when dsh makes it, so here it shows as a failed response.
    const { failure } = chunks.at(-1).reason;
    if (failure) stage.fired.push(failure.message);
    if (stage.fired.length > before)
      console.log(stage.fired.at(-1), response.path ?? JSON.stringify(response).slice(-300));
    count++;
  }
  return { input, responses: count, 'rules fired': stage.fired.length + stage.warnings.length };
}

function traceResponses(path) {
  const episodes = gunzipSync(readFileSync(path)).toString().trim().split('\n');
  return episodes.flatMap((line) => JSON.parse(line).events.filter(({ type }) => type === 'assistant'));
}

function* asWrites(paths) {
  for (const path of paths) yield { path, ...asWrite(readFileSync(path, 'utf8')) };
}

export async function run({ data }) {
  const files = readdirSync(MODULES, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .concat(join(MODULES, '../package-lock.json'));
  const dshSource = files.filter((path) => /@deepseek-ai\/dsh-[\w-]+\/lib\/index\.js$/.test(path));
  show('Time that the repair stage adds', await costs(dshSource.map((path) => readFileSync(path, 'utf8')).join('')));
  show('Time that following the HTTP response adds', await costOfARead());

  const rows = [];
  for (const name of data ? ['retail', 'airline', 'dsh-smoke'] : []) {
    const tools = JSON.parse(readFileSync(join(data, `traces/${name}.tools.json`), 'utf8'));
    rows.push(
      await firings(`${name} traces`, tools, traceResponses(join(data, `traces/${name}.jsonl.gz`)), inPieces(4)),
    );
  }
  for (const [kind, pattern] of Object.entries(FILE_KINDS)) {
    const paths = files.filter((path) => pattern.test(path));
    rows.push(await firings(`host files as writes: ${kind}`, [WRITE], asWrites(paths), inPieces(250)));
  }
  return show('Rules fired on responses that need no repair', rows);
}
