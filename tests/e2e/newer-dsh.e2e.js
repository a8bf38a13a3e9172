// Overlap and early starts under the simulation of newer dsh. The gate and the repairs have their own such tests.
import assert from 'node:assert/strict';
import { beforeEach, test } from 'node:test';
import { call, get, lab, start, withPlugin } from '../bed/testing.js';
import { until } from '../support/waiting.js';

const server = lab();
const config = { readOnly: ['mcp__lab__get*', 'lookup'] };
const patches = [{ id: 'agent-loop', config: { maxParallelToolCalls: 3 } }];
const dsh = await start(null, { strict: true, config, patches, servers: { lab: server } });
beforeEach(server.forget);

test("reads start early and overlap, within dsh's own cap", async () => {
  const reads = [...'abcdefgh'].map((key) => get(key, 300));
  const { results } = await dsh.turn([[...reads, server.reaches('end a')]]);
  assert.deepEqual([results.length, server.started().length, server.mostAtOnce()], [8, 8, 3]);
});

test("web_search, which exists only inside a step, is left to the loop's own call", async () => {
  const { results } = await dsh.turn([[call('web_search', { queries: ['q'] }), get('a'), server.reaches('end a')]]);
  // The scripted model is no search service, so this error shows that the search was really sent.
  assert.match(results[0], /unprocessable response body/);
});

test('a tool that the request did not list is not started early', async (t) => {
  const register = () =>
    withPlugin(t, dsh, 'late', (scope, host) =>
      scope.tools.register({
        name: 'lookup',
        description: 'Looks up',
        parameters: { type: 'object' },
        output: { schema: {}, render: () => [] },
        execute: async () => host.notes.prompts.push('ran'),
      }),
    );
  const { results } = await dsh.turn([[register, call('lookup')]]);
  assert.match(results[0], /unknown tool "lookup"/);
  assert.deepEqual(await dsh.inHost((host) => host.notes.prompts), []);
});

test('nor is one whose definition a re-sync has replaced since', async () => {
  const resync = async () => {
    await dsh.inHost(({ ctx, notes }) => void Object.assign(notes, { listed: ctx.tools.get('mcp__lab__get') }));
    await dsh.turn([call('mcp__lab__announce_change')]);
    await until(() => dsh.inHost(({ ctx, notes }) => ctx.tools.get('mcp__lab__get') !== notes.listed));
  };
  const { results } = await dsh.turn([[resync, get('a')]]);
  assert.match(results[0], /unknown tool/);
  assert.deepEqual(server.started(), ['announce_change']);
});
