// Runs the agent loop of docs/toolkit.md, exactly as written there, on Node, Deno or Bun.
import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { installLocked, NODE, PROJECT } from '../bed/install.js';
import { scratch } from './scratch.js';

const TOOLKIT = new URL('../../dist/index.js', import.meta.url);
const MAIN = `
  const { spawnBridge } = await import('${TOOLKIT}');
  const { server, prompt, ...options } = JSON.parse(process.argv.at(-1));
  const bridge = spawnBridge(server);
  try {
    await bridge.listTools();
    const startedAt = performance.now();
    const answer = await runAgent({ ...options, bridge }, [{ role: 'user', content: prompt }]).catch(String);
    console.log(JSON.stringify({ answer, ms: performance.now() - startedAt }));
  } finally {
    await bridge.close();
  }`;

/** Each runtime's command and first arguments. */
export function runtimes() {
  const folder = join(PROJECT, 'tests/bed/runtimes');
  installLocked(folder);
  return {
    Node: [NODE],
    Deno: [join(folder, 'node_modules/.bin/deno'), 'run', '-A', '--no-config'],
    Bun: [join(folder, 'node_modules/.bin/bun')],
  };
}

/** Runs a script that prints JSON, and gives that. */
export async function runScript([command, ...args], ...script) {
  const env = { ...process.env, DENO_NO_UPDATE_CHECK: '1', DO_NOT_TRACK: '1' };
  return JSON.parse((await promisify(execFile)(command, [...args, ...script], { env })).stdout);
}

/** Gives the loop's answer or error, the milliseconds that it took, and the requests that `model` got. */
export async function runDocumentedLoop(runtime, model, { server: { command, args }, reads, script }) {
  const [, code] = /^```js\n(.*?)^```/ms.exec(readFileSync(join(PROJECT, 'docs/toolkit.md'), 'utf8'));
  const path = join(scratch(), 'loop.mjs');
  writeFileSync(path, code.replace("'dsh-slipstream'", `'${TOOLKIT}'`) + MAIN);
  const requests = model.script(path, script);
  const options = { url: `${model.url}/chat/completions`, server: { command, args }, reads, prompt: path };
  return { ...(await runScript(runtime, path, JSON.stringify(options))), requests };
}
