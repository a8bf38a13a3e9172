// The built toolkit's bridge against the official MCP servers.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { spawnBridge } from '../../dist/index.js';
import { everything, filesystem } from '../bed/servers.js';
import { scratch } from '../support/scratch.js';
import { isAlive } from '../support/waiting.js';

test('server-everything: list, cancel, call and close', async (t) => {
  const bridge = spawnBridge(everything());
  t.after(bridge.close);
  assert.equal((await bridge.listTools()).find(({ name }) => name === 'echo').annotations.readOnlyHint, true);
  await assert.rejects(bridge.callTool('trigger-long-running-operation', { duration: 60 }, AbortSignal.timeout(50)), {
    name: 'TimeoutError',
  });
  assert.equal((await bridge.callTool('echo', { message: '你好' })).content[0].text, 'Echo: 你好');
  await bridge.close();
  assert.ok(!isAlive(bridge.pid));
});

test('server-filesystem: megabytes of multi-byte text go there and back', async (t) => {
  const root = scratch();
  const bridge = spawnBridge(filesystem(root));
  t.after(bridge.close);
  const [path, content] = [join(root, 'big.txt'), '春🌱\n'.repeat(400_000)];
  await bridge.callTool('write_file', { path, content });
  assert.equal((await bridge.callTool('read_text_file', { path })).content[0].text, content);
  assert.equal((await bridge.callTool('read_text_file', { path: join(root, 'none') })).isError, true);
});
