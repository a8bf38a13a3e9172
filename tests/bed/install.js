// Installs the pinned dsh on first use, and says where its parts are.
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const PROJECT = fileURLToPath(new URL('../..', import.meta.url));
const HOST = join(PROJECT, 'tests/bed');
export const MODULES = join(HOST, 'node_modules');
export const NODE = join(MODULES, 'node/bin/node');
/** SLIPSTREAM_TEST_HOST names a folder whose lockfile pins another dsh. */
const DSH_HOST = process.env.SLIPSTREAM_TEST_HOST ?? HOST;
export const DSH = join(DSH_HOST, 'node_modules/@deepseek-ai/dsh/lib/bin.js');

export function installHost() {
  for (const folder of new Set([HOST, DSH_HOST])) installLocked(folder);
}

export function installLocked(folder) {
  const lock = readFileSync(join(folder, 'package-lock.json'), 'utf8');
  const stamp = join(folder, 'node_modules/.installed-from');
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === lock) return;
  console.error(`Installing the packages pinned in ${folder} (once)...`);
  execFileSync('npm', ['ci', '--loglevel=error'], { cwd: folder, stdio: ['ignore', 2, 2] });
  writeFileSync(stamp, lock);
}
