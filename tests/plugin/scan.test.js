import assert from 'node:assert/strict';
import { test } from 'node:test';
import { source } from '../support/source.js';

const { propose } = await source('lib/rules/proposal.ts');
const { launcherFor, withoutSecrets } = await source('lib/plugin/host/mcp-servers.ts');
const tools = (readOnlyHint, ...names) => names.map((name) => ({ name, annotations: { readOnlyHint } }));
const namesOf = (list) => list.map((entry) => (entry.tool ?? entry).name);

test('a hint is proposed unless order matters, and a name alone never is', () => {
  const { proposed, withheld, candidates } = propose([
    ...tools(true, 'read_file', 'waitFor', 'select-table', 'take_screenshot'),
    ...tools(false, 'get_and_count'),
    ...tools(undefined, 'list_issues', 'get_or_create_user', 'merge'),
  ]);
  assert.deepEqual([proposed, withheld, candidates].map(namesOf), [
    ['read_file'],
    ['waitFor', 'select-table', 'take_screenshot'],
    ['list_issues'],
  ]);
});

test('nothing is proposed on a server that drives a browser or keeps a train of thought', () => {
  for (const sign of ['navigate_page', 'browser_close', 'sequentialthinking']) {
    const { proposed, candidates } = propose([...tools(true, 'list_messages', sign), ...tools(undefined, 'get_title')]);
    assert.deepEqual([proposed, candidates], [[], []]);
  }
});

test("an error keeps none of the row's secrets, and nothing from stderr", () => {
  const row = {
    env: { A: 'env-secret' },
    headers: { authorization: 'Bearer header-secret' },
    args: ['--key=arg-secret'],
  };
  assert.equal(
    withoutSecrets('refused env-secret, header-secret, arg-secret\nZW52LXNlY3JldA==', row),
    'refused ***, ***, ***',
  );
});

test('a script goes through cmd only on Windows, and only with plain words', () => {
  assert.deepEqual(launcherFor('npx', ['-y', 'C:\\My Files'], 'win32').args, ['/d', '/c', 'npx', '-y', 'C:\\My Files']);
  assert.equal(launcherFor('npx', ['a&b'], 'win32').command, 'npx');
  assert.equal(launcherFor('npx', ['-y'], 'linux').command, 'npx');
});
