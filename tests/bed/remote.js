// A dsh that reaches its model over TLS, and what the tests of the connection do to it.
import assert from 'node:assert/strict';
import { until } from '../support/waiting.js';
import { through } from './link.js';
import { piAiRows, read, start } from './testing.js';

export const steps = (count) => Array.from({ length: count }, (_, index) => read(`${index % 2}.txt`));

/** `t` is as for `start`. `link` holds the settings of the link, and `api` picks a pi-ai protocol. */
export async function startRemote(t, { link, api, ...options } = {}) {
  const path = {};
  const { env, via } = through(path, link);
  const files = { '0.txt': 'zero', '1.txt': 'one' };
  const patches = [];
  const viaLink = async (modelUrl) => {
    const url = await via(modelUrl);
    if (api) patches.push(...piAiRows(url, api));
    return url;
  };
  const dsh = await start(t, { files, via: viaLink, patches, ...options, env: { ...env, ...options.env } });
  const { front } = path;
  const { beforeEnd } = front;
  const stepRequests = () => front.requests.filter((request) => request.isStep);
  await dsh.inHost(({ notes }) => {
    const { subscribe } = process.getBuiltinModule('diagnostics_channel');
    notes.inFlight = new Set();
    subscribe('undici:request:create', ({ request }) => request.method === 'POST' && notes.inFlight.add(request));
    for (const end of ['trailers', 'error'])
      subscribe(`undici:request:${end}`, ({ request }) => notes.inFlight.delete(request));
  });
  /** Waits until the host has seen every response end. Until then a connection is not free for the next turn. */
  const whenQuiet = () => until(() => dsh.inHost(({ notes }) => notes.inFlight.size === 0));
  return {
    whenQuiet,
    ...dsh,
    ...path,
    stepRequests,
    /** Loads the plugin afresh, so that it has learned nothing, and clears the front's record and behaviour. */
    async reset(connection) {
      await dsh.configure({ disabled: true });
      await dsh.configure({ config: { connection } });
      Object.assign(front, { requests: [], beforeEnd, onHeaders: undefined, onBody: undefined });
    },
    /** A turn that must complete without dsh having seen a failure. */
    async smoothTurn(responses, session) {
      const agent = session ?? (await dsh.open());
      const turn = await agent.turn(responses);
      assert.deepEqual([turn.reason.kind, await agent.events('llm/retry')], ['completed', []]);
      await whenQuiet();
      return turn;
    },
    status: async () => (await (await dsh.open()).command('/slipstream status')).text,
    /** Moves the host's wall clock on, as a laptop's sleep does. */
    skipTime: (ms) =>
      dsh.inHost((_host, skipped) => {
        const { now } = Date;
        Date.now = () => now() + skipped;
      }, ms),
    /** For one test, timers of 8 to 50 s fire ten times sooner. */
    async hurry(test) {
      await dsh.inHost((host) => {
        const real = setTimeout;
        globalThis.setTimeout = (run, ms, ...rest) => real(run, ms >= 8000 && ms <= 50_000 ? ms / 10 : ms, ...rest);
        host.notes.realSetTimeout = real;
      });
      test.after(() => dsh.inHost((host) => void Object.assign(globalThis, { setTimeout: host.notes.realSetTimeout })));
    },
  };
}

/** A plugin that wraps `fetch`, to be sent to the host. */
export function wrapFetch(scope, host) {
  const before = fetch;
  host.notes.dispatchersSeen = [];
  globalThis.fetch = (input, init) => {
    host.notes.dispatchersSeen.push(!!init?.dispatcher);
    return before(input, init);
  };
  scope.effect(() => () => {
    globalThis.fetch = before;
  });
}

const event = (type, fields) => `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;

/** Makes the front answer in the Messages protocol: `count` calls of `read`, one a step, and then some text. */
export function speakMessages(front, count) {
  let step = 0;
  front.onBody = async (_request, response, record) => {
    const isCall = record.isStep && step++ < count;
    const usage = { input_tokens: 1, output_tokens: 1 };
    const [block, delta] = isCall
      ? [
          { type: 'tool_use', id: `call_${step}`, name: 'read', input: {} },
          { type: 'input_json_delta', partial_json: `{"file_path":"${step % 2}.txt"}` },
        ]
      : [
          { type: 'text', text: '' },
          { type: 'text_delta', text: 'Done.' },
        ];
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    response.write(
      event('message_start', { message: { id: 'message', role: 'assistant', content: [], usage } }) +
        event('content_block_start', { index: 0, content_block: block }) +
        event('content_block_delta', { index: 0, delta }) +
        event('content_block_stop', { index: 0 }) +
        event('message_delta', { delta: { stop_reason: isCall ? 'tool_use' : 'end_turn' }, usage }) +
        event('message_stop'),
    );
    await front.beforeEnd?.(record);
    return response.end();
  };
}
