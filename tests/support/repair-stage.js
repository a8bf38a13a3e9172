// The repair stage with no host around it, for property tests and benchmarks that feed it thousands of responses.
import { source } from './source.js';

const { createFeatures } = await source('lib/plugin/runtime/feature.ts');
const { installRepairs } = await source('lib/plugin/features/repairs/index.ts');
const { parseConfig } = await source('lib/plugin/config.ts');

/** `tools` are offered in every request. Each response is the first of a new agent's turn. */
export function repairStage(tools, overrides = {}) {
  const listeners = new Map();
  const fired = [];
  const warnings = [];
  let interceptor;
  const ctx = {
    agents: { get: () => ({}) },
    logger: { warn: (_format, line) => warnings.push(line) },
    on: (event, listener) => listeners.set(event, listener),
    get() {},
    effect() {},
  };
  const shared = {
    catalog: { tools: () => tools },
    effects: { isLocalRead: (_agent, { name }) => name === 'read' },
    stepOf: () => ({}),
    tallies: { note: (_agent, { rule }) => fired.push(rule) },
    say: (english) => english,
    wire: {
      intercept(_peer, added) {
        interceptor = added;
        return () => {};
      },
    },
    ...overrides,
  };
  createFeatures(ctx).add('repairs', parseConfig({}).loop, [], installRepairs, shared);
  const request = { sessionId: 'a', provider: 'test', model: 'test', messages: [], tools };
  const wrap = (stream) => listeners.get('llm/stream')(request, () => stream);
  return {
    fired,
    warnings,
    wrap,
    /** The HTTP response as the adapter would get it. Call `wrap` first. */
    follow: (response) => interceptor({ request }, async () => response),
    async pass(chunks) {
      const passed = [];
      for await (const chunk of wrap(streamOf(chunks))) passed.push(chunk);
      return passed;
    },
  };
}

export async function* streamOf(chunks) {
  for (const chunk of chunks) yield chunk;
}

/** A response as dsh's DeepSeek adapter streams it. `split` cuts a text into the pieces of its deltas. */
export function chunksOf({ reasoning, text, calls = [] }, split) {
  const blocks = [
    ...(reasoning ? [{ type: 'reasoning', text: reasoning }] : []),
    ...(text ? [{ type: 'text', text }] : []),
    ...calls.map(({ name, args }, position) => ({
      type: 'tool-call',
      id: `call_${position}`,
      name,
      arguments: JSON.stringify(args),
    })),
  ];
  const deltasOf = ({ type, id, name, ...block }, index) =>
    type === 'tool-call'
      ? split(block.arguments).map((argumentsDelta) => ({ type: 'tool-call-delta', index, id, name, argumentsDelta }))
      : split(block.text).map((piece) => ({ type: `${type}-delta`, index, text: piece }));
  return [
    ...blocks.flatMap((block, index) => [
      { type: 'block-start', index, blockType: block.type },
      ...deltasOf(block, index),
    ]),
    ...blocks.map((block, index) => ({ type: 'block-end', index, block })),
    { type: 'finish', reason: { kind: calls.length ? 'tool-calls' : 'stop' } },
  ];
}

/** Cuts a text into pieces of these sizes in turn. */
export const inPieces =
  (...sizes) =>
  (text) => {
    const pieces = [];
    for (let start = 0; start < text.length; start += pieces.at(-1).length) {
      pieces.push(text.slice(start, start + sizes[pieces.length % sizes.length]));
    }
    return pieces;
  };
