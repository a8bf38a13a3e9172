// Runs the gateway's commands as real processes, from a bundle of the source in a scratch folder.
import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { buildSync } from 'esbuild';
import { scratch } from '../support/scratch.js';
import { source } from '../support/source.js';

const { spawnBridge } = await source('lib/toolkit/bridge.ts');

const ENTRY = `
  import { gateway } from './lib/cli/gateway.ts';
  import { proxy } from './lib/cli/proxy.ts';
  import { switchModel } from './lib/cli/switch-model.ts';
  import { train } from './lib/cli/train.ts';
  const [name, ...args] = process.argv.slice(2);
  try {
    process.exitCode = await { gateway, proxy, train, 'switch-model': switchModel }[name].run(args);
  } catch (error) {
    console.error(error.message);
    process.exitCode = 1;
  }`;

export const cliPath = join(scratch(), 'cli.mjs');
buildSync({
  stdin: { contents: ENTRY, resolveDir: fileURLToPath(new URL('../..', import.meta.url)) },
  outfile: cliPath,
  bundle: true,
  format: 'esm',
  platform: 'node',
});

export function runCli(home, args, { env, input } = {}) {
  const options = { env: { ...process.env, DSH_HOME: home, ...env }, input, encoding: 'utf8' };
  return spawnSync(process.execPath, [cliPath, ...args], options);
}

/** A bridge to a new gateway, whose `ask` gives a tool's structured answer or throws its error. */
export function startGateway(home, { flags = [], upstream, ...options } = {}) {
  const bridge = spawnBridge({
    command: process.execPath,
    args: [cliPath, 'gateway', ...flags],
    env: { DSH_HOME: home, ...(upstream && { DSH_SLIPSTREAM_UPSTREAM: JSON.stringify(upstream) }) },
    ...options,
  });
  const ask = async (name, toolArgs) => {
    const { isError, content, structuredContent } = await bridge.callTool(name, toolArgs);
    if (isError) throw new Error(content[0].text);
    return structuredContent;
  };
  return { ...bridge, ask };
}

/** Like `startGateway`, with `tools` registered, and closed when the test ends. */
export async function gatewayFor(t, home, tools, options) {
  const gateway = startGateway(home, options);
  t.after(gateway.close);
  await gateway.ask('gw_register_tools', { tools });
  return gateway;
}

/** Drives one trace through a gateway as the plugin does, and returns the predictions of each step. */
export async function play({ ask }, { id, events }) {
  const predictions = [];
  let message;
  for (const { type, text, calls } of events) {
    if (type === 'user') {
      message = message ? `${message}\n${text}` : text;
      continue;
    }
    predictions.push((await ask('gw_predict_next', { session_id: id, user_msg: message, top_k: 3 })).predictions);
    message = undefined;
    for (const { name, args, result, isError = false } of calls) {
      const observation = { tool_name: name, arguments: args, result, is_error: isError, latency_ms: 500 };
      await ask('gw_observe', { session_id: id, ...observation });
    }
  }
  await ask('gw_reset', { session_id: id });
  return predictions;
}

export const jsonLines = (records) => records.map((record) => `${JSON.stringify(record)}\n`).join('');

export function writeTraces(traces) {
  const path = join(scratch(), 'traces.jsonl');
  writeFileSync(path, jsonLines(traces));
  return path;
}

/** A seeded source of numbers from 0 up to 1. */
export function seededRandom(seed) {
  let state = Math.imul(seed, 0x9e3779b1);
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
}
