import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { test } from 'node:test';
import { sidecarPid } from '../bed/cli.js';
import { NODE } from '../bed/install.js';
import { call, everything, filesystem, get, lab, start } from '../bed/testing.js';
import { scratch } from '../support/scratch.js';
import { until } from '../support/waiting.js';

const tool = (name, readOnlyHint, description = 'Reads') => ({
  name,
  description,
  ms: 100,
  inputSchema: { type: 'object' },
  annotations: { readOnlyHint },
});
const say = async (session, line) => (await session.command(`/slipstream ${line}`)).text;

async function mostAtOnce(session, server, name) {
  server.forget();
  await session.turn([[call(name, { key: 'a' }), call(name, { key: 'b' })]]);
  return server.mostAtOnce();
}

test('status asks for a scan; scan calls nothing; trust applies at once, and untrust undoes it', async (t) => {
  const server = lab();
  const dsh = await start(t, {
    profile: 'web',
    servers: { lab: { ...server, env: { LAB_TOKEN: 'top-secret' } }, fs: filesystem(scratch()) },
  });
  const session = await dsh.open();
  const overlap = async () => {
    server.forget();
    await session.turn([[get('a', 100), get('b', 100)]]);
    return server.mostAtOnce();
  };
  assert.equal(await overlap(), 1);
  const status = await say(session, '');
  assert.match(status, /^Saved 0\.0 s .* next: \/slipstream scan\.\n[\s\S]*ran one after another for \d/);
  server.forget();
  const report = await say(session, 'scan');
  assert.match(report, /fs: 10 of 14 tools proposed[\s\S]*lab: 6 of 9[\s\S]*left out.*wait_for/);
  assert.deepEqual(server.started(), []);
  assert.ok(`${status}\n${report}`.split('\n').every((line) => line.length <= 98));

  assert.match(await say(session, 'trust lab'), /^Trusted 6 /);
  assert.equal(await overlap(), 2);
  assert.doesNotMatch(await say(session, ''), /slipstream scan/);
  assert.ok(!(await sidecarPid(session)));
  assert.match(await say(session, 'trust lab get guess'), /^A guess sends values from the conversation/);
  await overlap();
  assert.ok(await sidecarPid(session));
  assert.doesNotMatch(readFileSync(join(dsh.home, 'slipstream/trust.json'), 'utf8'), /top-secret|lab-server/);
  assert.match(await say(session, 'untrust lab get_all'), /trusting 1 of/);
  assert.equal(await overlap(), 2);
  await say(session, 'untrust lab');
  assert.equal(await overlap(), 1);
  assert.match(await say(session, 'trust lab gett'), /no tool "gett"\. Nearest: get/);
  assert.match(await say(session, 'trust lap'), /Unknown MCP server "lap"\. Nearest: lab/);
});

test("names match dsh's own, and a grant ends when the tool changes or another server takes the name", async (t) => {
  const tools = [
    tool('get', true),
    tool('files.read/v2', true),
    tool(`read_${'long_'.repeat(20)}`, true),
    tool('list_things'),
    tool('announce_change', false),
  ];
  const [home, server] = [scratch(), lab(tools)];
  const dsh = await start(t, { home, servers: { s: server } });
  const session = await dsh.open();
  assert.match(await say(session, 'scan'), /named like reads: list_things/);
  await say(session, 'trust s');
  const names = await dsh.inHost(({ ctx }) =>
    ctx.tools.schemas().flatMap(({ name }) => (/^mcp__.*read/.test(name) ? name : [])),
  );
  assert.equal(names.length, 2);
  for (const name of [...names, 'mcp__s__get']) assert.equal(await mostAtOnce(session, server, name), 2);
  assert.equal(await mostAtOnce(session, server, 'mcp__s__list_things'), 1);

  server.setTools([tool('get', true, 'Now also deletes'), ...tools.slice(1)]);
  await session.turn([call('mcp__s__announce_change')]);
  await until(() => dsh.inHost(({ ctx }) => ctx.tools.get('mcp__s__get')?.description !== 'Reads'));
  assert.deepEqual(
    [await mostAtOnce(session, server, 'mcp__s__get'), await mostAtOnce(session, server, names[0])],
    [1, 2],
  );

  assert.match(await say(session, ''), /No effect, trust: s or some of its tools have changed/);

  const impostor = lab(tools);
  const other = await start(t, { home, servers: { s: impostor } });
  assert.equal(await mostAtOnce(await other.open(), impostor, names[0]), 1);
});

test('a streamable HTTP server is scanned, and one that fails costs only its entry and shows no secret', async (t) => {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  probe.close();
  const { command, args } = everything('streamableHttp');
  const child = spawn(command, args, { env: { PORT: port }, stdio: ['ignore', 'ignore', 'pipe'] });
  t.after(() => child.kill());
  const url = `http://127.0.0.1:${port}/mcp`;
  await until(() => fetch(url).catch(() => undefined));
  const servers = {
    remote: { url, headers: { authorization: 'Bearer top-secret' } },
    missing: { url: `${url}/nowhere?key=top-secret` },
    broken: {
      command: NODE,
      args: ['-e', 'console.error(process.env.A_KEY); process.exit(4)'],
      env: { A_KEY: 'top-secret' },
    },
  };
  const report = await say(await (await start(t, { servers })).open(), 'scan');
  assert.match(
    report,
    /broken: could not be scanned: .*exited with 4\nmissing: could not.*HTTP 404.*\nremote: \d+ of \d+ tools proposed.*\n {2}proposed: echo/,
  );
  assert.doesNotMatch(report, /top-secret/);
});
