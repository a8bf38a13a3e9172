// Calls to parked tools, on dsh as it is, with `loop: false`, and under the simulation of newer dsh.
import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import { boot, call, declaredRead, gate, lab, manyTools, toolNames, withPlugin } from '../bed/testing.js';
import { gateText, mcpNames, prefixOf } from '../support/requests.js';
import { scratch } from '../support/scratch.js';

const inputSchema = { type: 'object', properties: { key: { type: 'string' }, query: { type: 'string' } } };
const TOOLS = [
  ...['get_note', 'web_search'].map((name) => declaredRead(name, { inputSchema })),
  { name: 'put_note', inputSchema },
  ...manyTools(20),
];
const GET = 'mcp__notes__get_note';
const got = (args) => `get_note ${JSON.stringify(args)}`;

for (const [title, { loop, ...variant }] of Object.entries({
  'stock rules': {},
  'loop: false, through pi-ai': { loop: false, piAi: true },
  'newer dsh': { strict: true },
})) {
  describe(title, () => {
    const server = lab(TOOLS);
    const config = { readOnly: [GET, 'mcp__notes__web_search'], loop };
    let dsh;
    before(async () => {
      dsh = await boot({ ...variant, config, servers: { notes: server } });
    });
    after(async () => {
      await dsh.stop();
      assert.doesNotMatch(dsh.output(), /after a fault|unhandled/i);
    });
    const fresh = () => {
      server.forget();
      return dsh.open({ folder: scratch() });
    };

    test('a lookup needs no find: by its short name, its full name, or through the gate', async () => {
      const { requests, results } = await (await fresh()).turn([
        [
          call('get_note', { key: 'a' }),
          ...(loop === false ? [] : [server.reaches('start a')]),
          call(GET, { key: 'b' }),
          call('tool_gate', { tool: 'get-note', arguments: { key: 'c' } }),
          call('get_note', ''),
        ],
      ]);
      assert.match(gateText(requests[0]), / get_note\(key\?, query\?\) .* put_note /);
      assert.deepEqual(results, [{ key: 'a' }, { key: 'b' }, { key: 'c' }, {}].map(got));
      assert.deepEqual([requests.length, server.started().length], [2, 4]);
    });

    if (loop === false) {
      test("with repairs off, a misspelt name of one of dsh's own tools runs nothing, as in stock", async () => {
        const { results } = await (await fresh()).turn([call('Write', { file_path: 'a.txt', content: 'a' })]);
        assert.match(results[0], /unknown tool "Write"/);
      });
    }

    test('arguments beside `tool` reach the tool, and an action meant for it is not taken for ours', async () => {
      const { requests, results } = await (await fresh()).turn([
        [
          gate('call', { tool: 'get_note', key: 'a', query: 'q' }),
          gate('call', { tool: 'get_note', arguments: { key: 'b' }, query: '', groups: [] }),
          gate('mount', { tool: 'get_note' }),
        ],
      ]);
      assert.deepEqual(results.slice(0, 2), [{ key: 'a', query: 'q' }, { key: 'b' }].map(got));
      assert.deepEqual([/^Error: To run a tool/.test(results[2]), mcpNames(requests[1])], [true, []]);
    });

    test('a guessed key is refused with the schema and runs nothing, until the model has seen the schema', async () => {
      const guesses = [call('get_note', { id: 'a' }), gate('call', { tool: GET, id: 'a' })];
      const { results } = await (await fresh()).turn([guesses, guesses]);
      for (const result of results.slice(0, 2)) assert.match(result, /no parameter id\.\nSchema: \{[^\n]*\}$/);
      assert.deepEqual([results.slice(2), server.started().length], [[{ id: 'a' }, { id: 'a' }].map(got), 2]);
    });

    test('a short name that a visible tool also has is refused, and neither tool is called', async (t) => {
      await withPlugin(t, dsh, 'witness', (scope, host) => {
        host.notes.ran = [];
        scope.on('tools/execute', (exec, next) => host.notes.ran.push(exec.name) && next(), { prepend: true });
      });
      const asked = gate('call', { tool: 'web_search', arguments: { query: 'private' } });
      const { results } = await (await fresh()).turn([[asked, call('get_note', { key: 'a' })]]);
      assert.match(results[0], /Several tools are called "web_search"/);
      const ran = await dsh.inHost((host) => host.notes.ran);
      assert.deepEqual([ran.filter((name) => name.endsWith('web_search')), server.started()], [[], ['a']]);
    });

    test('the stored call starts with the real tool, which is what the web UI labels it with', async () => {
      const session = await fresh();
      await session.turn([call('tool_gate', { action: 'call', arguments: { key: 'a' }, tool: 'put_note' })]);
      const [{ data }] = await session.events('tool/call');
      assert.equal(data.arguments, '{"tool":"put_note","action":"call","arguments":{"key":"a"}}');
    });

    test('another plugin can call a parked tool before a step, as a turn stops and while idle', async (t) => {
      await withPlugin(t, dsh, 'caller', (scope, host) => {
        host.notes.callFor = async (agent, key) => {
          const [name, args, { signal }] = ['mcp__notes__put_note', { key, extra: 1 }, new AbortController()];
          const calls = [{ id: key, name, arguments: JSON.stringify(args) }];
          await scope.tools.execute({ callId: key, name, arguments: args, calls, agent, signal });
        };
        const first = { prepend: true };
        scope.on('agent/pre-step', ({ agent }, next) => host.notes.callFor(agent, 'pre-step').then(next), first);
        scope.on('agent/turn-stopping', ({ agent }) => host.notes.callFor(agent, 'stopping'), first);
      });
      const session = await fresh();
      const { requests } = await session.turn([[() => session.steer('And more.'), 'One.'], 'Two.']);
      await dsh.inHost((host, id) => host.notes.callFor(host.agent(id), 'idle'), session.id);
      assert.deepEqual(server.started(), ['pre-step', 'pre-step', 'stopping', 'idle']);
      assert.deepEqual(requests.flatMap(mcpNames), []);
    });

    test('nothing is parked where a guard refuses tool_gate, even one that comes late', async (t) => {
      await withPlugin(t, dsh, 'denies', (scope) =>
        scope.tools.guard(({ name }) => (name === 'bash' ? 'no' : undefined)),
      );
      const early = await fresh();
      assert.deepEqual(mcpNames((await early.turn(['Hi.'])).requests[0]), []);
      await withPlugin(t, dsh, 'allows', (scope) =>
        scope.tools.guard(({ name }) => (/_note/.test(name) ? undefined : 'no')),
      );
      const { requests, results } = await (await fresh()).turn([call(GET, { key: 'a' })]);
      const late = await early.turn([gate('find', { query: 'note' })]);
      for (const request of [requests[0], late.requests[1]])
        assert.deepEqual([mcpNames(request).length, gateText(request)], [TOOLS.length, undefined]);
      assert.deepEqual(results, [got({ key: 'a' })]);
    });

    if (variant.strict) {
      test("a server's instructions are parked with it, and come with find", async () => {
        const { requests, results } = await (await fresh()).turn([
          call('tool_gate', { query: 'put_note' }),
          gate('mount'),
        ]);
        const isShown = requests.map(({ body }) => body.messages[0].content.includes('Instructions of notes.'));
        assert.deepEqual([isShown, new Set(requests.map(gateText)).size], [[false, false, true], 1]);
        assert.match(results[0], /Instructions of notes\.$/);
      });

      test('a conditional tool that dsh did not declare as one is shown once it has been refused', async (t) => {
        await withPlugin(t, dsh, 'conditional', (scope) => {
          const output = { schema: {}, render: () => [{ type: 'text', text: 'ran' }] };
          const tool = { name: 'mcp__notes__sometimes', description: '', parameters: { type: 'object' }, output };
          scope.tools.register({ ...tool, execute: async () => 1 }, { when: () => true });
        });
        const { results } = await (await fresh()).turn([call('sometimes'), call('sometimes')]);
        assert.deepEqual([/call it again/.test(results[0]), results[1]], [true, 'ran']);
      });

      test('web_search, which is conditional, is never parked', async (t) => {
        t.after(() => dsh.configure({ disabled: true }).then(() => dsh.configure({ config })));
        await dsh.configure({ disabled: true });
        await dsh.configure({ config: { gate: { parked: 'mine', groups: { mine: ['web_search', 'job_list'] } } } });
        const names = toolNames((await (await fresh()).turn(['Hi.'])).requests[0]);
        assert.deepEqual([names.includes('web_search'), names.includes('job_list')], [true, false]);
      });
    }

    const calls = [gate('call', { tool: 'get_note', arguments: { key: 'a' } }), call('get_note', { key: 'b' })];
    const expected = [{ key: 'a' }, { key: 'b' }].map(got);

    test("a reload in mid-stream keeps that response's calls and the prefix", async () => {
      const reload = () => dsh.configure({ disabled: true }).then(() => dsh.configure({ config }));
      const { requests, results } = await (await fresh()).turn([[reload, ...calls], calls]);
      assert.deepEqual([results, new Set(requests.map(prefixOf)).size], [[...expected, ...expected], 1]);
    });

    test("disabling in mid-stream keeps that response's calls, and the next request is as in stock", async (t) => {
      t.after(() => dsh.configure({ config }));
      const disable = () => dsh.configure({ disabled: true });
      const { requests, results, blocks } = await (await fresh()).turn([[disable, ...calls, call('report_1')]]);
      assert.deepEqual([results.slice(0, 2), blocks[2].isError], [expected, true]);
      assert.deepEqual([mcpNames(requests[1]).length, gateText(requests[1])], [TOOLS.length, undefined]);
    });
  });
}
