// The agent loop in docs/toolkit.md, against the scripted model.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { startModel } from '../bed/model.js';
import { call, filesystem, gate, lab, toolNames, writeFiles } from '../bed/testing.js';
import { runDocumentedLoop, runtimes } from '../support/documented-loop.js';
import { toDsml } from '../support/dsml.js';
import { scratch } from '../support/scratch.js';

const model = await startModel();
after(model.close);

for (const [name, runtime] of Object.entries(runtimes())) {
  test(`${name}: finds, reads, writes and recovers a leaked call, on the official filesystem server`, async () => {
    const root = scratch();
    writeFiles(root, { 'a.txt': '春 alpha' });
    const path = join(root, 'a.txt');
    const read = call('read_text_file', { path });
    const script = [
      gate('find', { query: 'write a file' }),
      [read, gate('call', { tool: 'write_file', arguments: { path, content: 'beta' } }), read],
      `Once more.\n\n${toDsml([read])}`,
      'It says beta.',
    ];
    const options = { server: filesystem(root), reads: ['read_text_file'], script };
    const { answer, requests } = await runDocumentedLoop(runtime, model, options);
    assert.deepEqual([answer, readFileSync(path, 'utf8')], ['It says beta.', 'beta']);
    assert.deepEqual(requests.flatMap(toolNames), Array(4).fill('tool_gate'));
    const results = requests[3].body.messages.filter(({ role }) => role === 'tool').map(({ content }) => content);
    assert.match(results.join('\n'), /^.*mcp__docs__write_file.*\n.*春 alpha.*\n.*wrote.*\n.*beta.*\n.*beta.*$/);
  });

  test(`${name}: a read starts while the response streams, and a cut response writes nothing`, async () => {
    const server = lab();
    const script = [[call('get', { key: 'a' }), server.reaches('start a'), call('put', { key: 'b' }), { cut: true }]];
    const { answer } = await runDocumentedLoop(runtime, model, { server, reads: ['get'], script });
    assert.deepEqual([/did not end well/.test(answer), server.started()], [true, ['a']]);
  });
}
