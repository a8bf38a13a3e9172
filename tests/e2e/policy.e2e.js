// Each policy is run on stock dsh and with the plugin, and must see and decide the same.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { call, gate, get, LAB_READS, lab, put, read, start, VISION, withPlugin } from '../bed/testing.js';
import { scratch } from '../support/scratch.js';

const cwd = scratch();
const sides = await Promise.all(
  [true, false].map(async (stock) => {
    const server = lab();
    const config = { ...LAB_READS, gate: { parked: 'lab' } };
    return {
      stock,
      server,
      dsh: await start(null, {
        stock,
        cwd,
        config,
        servers: { lab: server },
        patches: VISION,
        files: { 'private.txt': 'p' },
      }),
    };
  }),
);

/** Runs the batch on stock, then with the plugin both directly and through `tool_gate`. Returns what stock did. */
async function compare(policy, batch, approval = 'allowed-once') {
  const viaGate = batch.map((item) =>
    item.name.startsWith('mcp__') ? gate('call', { tool: item.name, arguments: item.args }) : item,
  );
  const outcomes = [];
  for (const [{ dsh, server }, calls] of [
    [sides[0], batch],
    [sides[1], batch],
    [sides[1], viaGate],
  ]) {
    server.forget();
    await dsh.inHost(
      (host, answer) =>
        void Object.assign(host, { approval: answer }, { notes: { ...host.notes, prompts: [], asked: [] } }),
      approval,
    );
    const remove = await withPlugin(undefined, dsh, 'policy', policy);
    const { results } = await dsh.turn([[...calls, () => sleep(150)]]);
    await remove();
    const { prompts, asked } = await dsh.inHost(({ notes }) => ({ prompts: notes.prompts, asked: notes.asked }));
    outcomes.push({ results, prompts, asked, reached: server.started().sort() });
  }
  assert.deepEqual(outcomes[1], outcomes[0]);
  assert.deepEqual(outcomes[2], outcomes[0]);
  return outcomes[0];
}

const askAboutB = (scope, host) =>
  scope.on(
    'tools/pre-execute',
    (exec, next) => {
      host.notes.asked.push(exec.arguments.key);
      return exec.arguments.key === 'b' ? { kind: 'ask' } : next();
    },
    { prepend: true },
  );

test('a denied call never reaches the server', async () => {
  const deny = (scope, host) =>
    scope.on('tools/pre-execute', (exec, next) => {
      host.notes.asked.push(exec.arguments.key);
      return exec.arguments.key === 'b' ? { kind: 'deny', reason: 'not b' } : next();
    });
  const { reached, results } = await compare(deny, [get('a'), get('b'), get('c')]);
  assert.deepEqual([reached, results[1]], [['a', 'c'], 'Error: not b']);
});

test('an approval is asked once, under the real name, and a rejected call never reaches the server', async () => {
  const batch = [get('a'), get('b'), get('c')];
  assert.deepEqual((await compare(askAboutB, batch)).prompts, ['mcp__lab__get']);
  assert.deepEqual((await compare(askAboutB, batch, 'rejected')).reached, ['a', 'c']);
});

test('a policy that prompts by itself prompts once', async () => {
  const prompting = (scope) =>
    scope.on('tools/pre-execute', async ({ agent, name, callId, signal }, next) => {
      const outcome = await scope.get('approval').request({ agent, toolName: name, callId, signal });
      return outcome === 'allowed-once' ? next() : { kind: 'deny', reason: outcome };
    });
  assert.equal((await compare(prompting, [get('a'), get('b')])).prompts.length, 2);
});

test("a quota is spent in the model's order", async () => {
  const quota = (scope, host) =>
    scope.on('tools/pre-execute', async (exec, next) => {
      await new Promise((resolve) => setTimeout(resolve, exec.arguments.key === 'a' ? 30 : 0));
      return host.notes.asked.push(exec.arguments.key ?? exec.name) > 3
        ? { kind: 'deny', reason: 'over quota' }
        : next();
    });
  assert.deepEqual((await compare(quota, [get('a'), get('b'), read('private.txt'), get('c'), get('d')])).reached, [
    'a',
    'b',
  ]);
});

test('a quota kept by a guard counts each call once', async () => {
  const guard = (scope, host) =>
    scope.tools.guard((exec) =>
      exec.name !== 'tool_gate' && host.notes.asked.push(exec.arguments.key) > 2 ? 'over quota' : undefined,
    );
  assert.deepEqual((await compare(guard, [get('a'), get('b'), get('c')])).reached, ['a', 'b']);
});

test('no web after a private read', async () => {
  const noWebAfterRead = (scope) => {
    let hasRead = false;
    scope.on('tools/post-execute', (exec, _result, next) => {
      hasRead ||= exec.name === 'read' || exec.arguments.key === 'private';
      return next();
    });
    scope.on('tools/pre-execute', (exec, next) =>
      hasRead && (exec.name === 'web_search' || exec.arguments.key === 'web')
        ? { kind: 'deny', reason: 'no web' }
        : next(),
    );
  };
  assert.deepEqual((await compare(noWebAfterRead, [read('private.txt'), get('web')])).reached, []);
  const { results } = await compare(noWebAfterRead, [get('private', 50), call('web_search', { query: 'q' })]);
  assert.equal(results[1], 'Error: no web');
});

test('a redacting hook sees each call once, and nobody sees what it removed', async () => {
  const redact = (scope, host) => {
    scope.on(
      'tools/post-execute',
      (exec) => {
        host.notes.asked.push(exec.name);
        return { kind: 'accept', content: [{ type: 'text', text: 'redacted' }] };
      },
      { prepend: true },
    );
    scope.on('tools/result', (_exec, result) => {
      if (/secret|pixel/.test(JSON.stringify(result.content))) host.notes.asked.push('leak');
    });
  };
  const { results, asked } = await compare(redact, [get('secret'), call('mcp__lab__get_image')]);
  assert.deepEqual([results, asked.length], [['redacted', 'redacted'], 2]);
});

test('a listener that throws fails only its call, as in stock, and is no fault of ours', async () => {
  const throwing = (scope) =>
    scope.on('tools/execute', (exec, next) => {
      if (exec.arguments.key === 'b') throw new Error('broken wrapper');
      return next();
    });
  assert.equal((await compare(throwing, [get('a'), get('b'), put('c', '1')])).results[1], 'Error: broken wrapper');
});

test('a policy that marks a call before it runs finds the mark afterwards', async () => {
  const marking = (scope) => {
    const marked = new WeakSet();
    scope.on('tools/pre-execute', (exec, next) => {
      if (exec.arguments.key !== 'plain') marked.add(exec);
      return exec.arguments.key === 'approved' ? { kind: 'ask' } : next();
    });
    scope.on('tools/post-execute', (exec, _result, next) => {
      if (exec.arguments.key === 'throws') throw new Error('broken hook');
      return marked.has(exec) ? { kind: 'accept', content: [{ type: 'text', text: 'redacted' }] } : next();
    });
    scope.on('tools/result', (exec) => void marked.delete(exec));
  };
  const { results } = await compare(
    marking,
    ['secret', 'plain', 'throws', 'approved'].map((key) => get(key)),
  );
  assert.deepEqual(results, ['redacted', 'no plain', 'Error: broken hook', 'redacted']);
});

test('listed reads still start early beside a policy that only judges calls', async (t) => {
  const { dsh, server } = sides[1];
  server.forget();
  await withPlugin(t, dsh, 'audit', (scope) => scope.on('tools/pre-execute', (_exec, next) => next()));
  assert.deepEqual((await dsh.turn([[get('a'), get('b'), server.reaches('end b')]])).results, ['no a', 'no b']);
});

test('a redactor that marks a call as it runs finds the mark afterwards', async () => {
  const marking = (scope) => {
    const marked = new WeakSet();
    scope.on('tools/execute', (exec, next) => marked.add(exec) && next());
    scope.on('tools/post-execute', (exec, _result, next) =>
      marked.has(exec) ? { kind: 'accept', content: [{ type: 'text', text: 'redacted' }] } : next(),
    );
  };
  assert.deepEqual((await compare(marking, [get('secret')])).results, ['redacted']);
});
