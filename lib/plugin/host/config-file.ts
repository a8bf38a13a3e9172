/** Which of dsh's patch files holds our config, for messages that tell the user what to edit. */
import { basename, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { rowsIn } from '../../rules/patch-text.ts';
import { dshHome, readText } from '../../state/files.ts';
import type { Context } from './types.ts';

const PATCH_FILE = 'cordis.patch.yml';

/** dsh loads a profile from its own folder. */
function profileFolder(ctx: Context): string {
  const { baseUrl } = (ctx as { root?: { baseUrl?: string } }).root ?? {};
  return baseUrl?.startsWith('file:') ? resolve(fileURLToPath(baseUrl)) : join(dshHome(), 'profiles', 'NAME');
}

export function profileName(ctx: Context): string {
  return basename(profileFolder(ctx));
}

/** The last patch that sets our config, since each replaces the one before. If none does, the profile's own. */
export function configFile(ctx: Context): string {
  const { patch = [] } = parseArgs({ options: { patch: { type: 'string', multiple: true } }, strict: false }).values;
  const own = join(profileFolder(ctx), PATCH_FILE);
  return [own, join(dshHome(), PATCH_FILE), ...patch.map((path) => resolve(String(path)))].findLast(setsConfig) ?? own;
}

function setsConfig(path: string): boolean {
  try {
    return rowsIn(readText(path) ?? '', 'slipstream').some((row) => /\bconfig\b/.test(row));
  } catch {
    return false;
  }
}
