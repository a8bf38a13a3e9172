import assert from 'node:assert/strict';
import { delimiter, join } from 'node:path';
import { test } from 'node:test';
import { writeFiles } from '../bed/index.js';
import { scratch } from '../support/scratch.js';
import { source } from '../support/source.js';

const { launchOf } = await source('lib/cli/launcher.ts');
const MANIFEST = JSON.stringify({ bin: { dsh: 'lib/entry.js' } });
const DSH = 'node_modules/@deepseek-ai/dsh';

function launchIn(files, folders, platform, args = ['--version']) {
  const root = scratch();
  process.env.DSH_HOME = join(root, 'home');
  writeFiles(root, files);
  const launch = launchOf(args, folders.map((folder) => join(root, folder)).join(delimiter), platform);
  return launch && JSON.parse(JSON.stringify(launch).replaceAll(`${root}/`, ''));
}

test('the first launcher on PATH is used, with no link in the dsh home', () => {
  const files = { file: '', 'a/dsh/readme': '', 'b/dsh': '', 'c/dsh': '' };
  assert.deepEqual(launchIn(files, ['file', 'a', 'b', 'c'], 'linux'), { command: 'b/dsh', args: ['--version'] });
  assert.equal(launchIn(files, ['a'], 'linux'), undefined);
});

test("npm's dsh.cmd leads to the entry that its package names", () => {
  for (const folder of ['npm', 'npm/node_modules/.bin']) {
    const files = { [`${folder}/dsh`]: '', [`${folder}/dsh.cmd`]: '', [`npm/${DSH}/package.json`]: MANIFEST };
    const { command, args } = launchIn(files, [folder], 'win32');
    assert.deepEqual([command, args], [process.execPath, [`npm/${DSH}/lib/entry.js`, '--version']]);
  }
});

test("any other dsh.cmd is run by cmd, which is given no word of the user's on its command line", () => {
  const { args, options } = launchIn({ 'app/dsh.cmd': '' }, ['app'], 'win32', ['--profile', 'a&b %PATH%']);
  assert.match(args.at(-1), /^"("%\w+%" ?){3}"$/);
  assert.deepEqual(Object.values(options.env), ['app/dsh.cmd', '--profile', 'a&b %PATH%']);
});

test('with none on PATH, the dsh that an older version linked into its home is used', () => {
  const { args } = launchIn({ [`home/profiles/${DSH}/package.json`]: MANIFEST }, [], 'linux');
  assert.equal(args[0], `home/profiles/${DSH}/lib/entry.js`);
});
