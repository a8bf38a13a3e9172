import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { call, gate, get, LAB_READS, lab, manyTools, put, read, start } from '../bed/testing.js';
import { toDsml } from '../support/dsml.js';
import { scratch } from '../support/scratch.js';
import { isAlive, until } from '../support/waiting.js';

const config = {
  ...LAB_READS,
  prefetch: { tools: 'mcp__lab__get', minLatencyMs: 0 },
  loop: { interruptible: 'mcp__lab__wait_for' },
};
const range = (count) => [...Array(count).keys()];

/** The host's own children whose command line matches. */
function childrenOf(dsh, pattern) {
  const rows = execFileSync('ps', ['-A', '-o', 'ppid=,pid=,args='], { encoding: 'utf8' }).split('\n');
  return rows
    .map((row) => row.trim().split(/\s+/))
    .flatMap(([parent, pid, ...args]) =>
      Number(parent) === dsh.pid && pattern.test(args.join(' ')) ? Number(pid) : [],
    );
}

test('20 agents at once each get their own results, over a re-sync', async (t) => {
  const dsh = await start(t, { config, servers: { lab: lab(), many: lab(manyTools(300)) } });
  const turns = range(20).map((agent) =>
    dsh.turn([
      put(`k${agent}`, `v${agent}`),
      [get(`k${agent}`, 20), gate('call', { tool: 'get', arguments: { key: `k${agent}` } })],
      call('mcp__lab__announce_change'),
      get(`k${agent}`),
    ]),
  );
  for (const [agent, { results, requests }] of (await Promise.all(turns)).entries()) {
    assert.deepEqual([results[1], results[2], results[4]], Array(3).fill(`v${agent}`));
    assert.equal(new Set(requests.map(({ body }) => JSON.stringify(body.tools))).size, 1);
  }
});

test('200 calls in one step come back in order, ten at a time, each sent once', async (t) => {
  const server = lab();
  const dsh = await start(t, { config: LAB_READS, servers: { lab: server } });
  const { results } = await dsh.turn([range(200).map((key) => get(`${key}`, 30 + ((key * 7) % 40)))]);
  assert.deepEqual(
    results,
    range(200).map((key) => `no ${key}`),
  );
  assert.deepEqual([server.started().length, server.mostAtOnce()], [200, 10]);
});

test('cancels, steers, reloads and kills at random moments leave no hang, no orphan and no broken log', async (t) => {
  const place = {
    home: scratch(),
    cwd: scratch(),
    files: { 'a.txt': 'a' },
    servers: { lab: lab(), many: lab(manyTools(20)) },
  };
  const dsh = await start(t, { ...place, config });
  const sessions = await Promise.all(range(3).map(() => dsh.open()));
  const seen = new Set();
  const kill = (pattern) => {
    for (const pid of childrenOf(dsh, pattern)) if (isAlive(pid)) process.kill(pid, 'SIGKILL');
  };
  const upsets = {
    cancel: (session) => session.cancel(),
    steer: (session) => session.steer('Change of plan.'),
    reload: (_, round) => dsh.configure({ config: { ...config, gate: { parked: round % 2 ? 'auto' : 'lab' } } }),
    toggle: () => dsh.configure({ config, disabled: true }).then(() => dsh.configure({ config })),
    restartServer: () => kill(new RegExp(place.servers.lab.args[1])),
    killSidecar: () => kill(/cli\.js gateway/),
  };
  const pause = () => sleep(40);
  const script = [
    [get('a', 80), pause, gate('call', { tool: 'get', arguments: { key: 'b', ms: 80 } })],
    [put('a', '1', 30), call('mcp__lab__wait_for', { ms: 150 })],
    toDsml([read('a.txt')]),
    [get('c', 50), pause, get('d', 50)],
  ];
  const rounds = fc.sample(
    fc.record({ upset: fc.constantFrom(...Object.keys(upsets)), afterMs: fc.noBias(fc.nat(450)) }),
    { seed: 6, numRuns: 36 },
  );
  for (const [round, { upset, afterMs }] of rounds.entries()) {
    const turns = Promise.all(sessions.map((session) => session.turn(script)));
    await sleep(afterMs);
    for (const pid of childrenOf(dsh, /gateway|lab-server/)) seen.add(pid);
    await upsets[upset](sessions[round % 3], round);
    for (const [index, { reason }] of (await turns).entries()) {
      // Stock dsh too fails to log the end of a turn that is cancelled before its response has begun.
      const allowed = upset === 'cancel' && index === round % 3 ? ['completed', 'aborted', undefined] : ['completed'];
      assert.ok(allowed.includes(reason?.kind), `${upset}: ${JSON.stringify(reason)}`);
    }
  }
  await until(() => childrenOf(dsh, /gateway/).length <= 1);
  await dsh.stop();
  await until(() => ![...seen].some(isAlive));

  const stock = await start(t, { ...place, stock: true });
  for (const { id } of sessions) {
    assert.equal((await (await stock.open({ id, resume: true })).turn(['Hi.'])).reason.kind, 'completed');
  }
});
