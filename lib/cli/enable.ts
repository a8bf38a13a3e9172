/** `enable` and `disable`: switch the plugin's row in a profile. A running dsh follows at once. */
import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { messageOf } from '../rules/values.ts';
import { writeAtomic } from '../state/files.ts';
import type { Command } from './command.ts';
import { withPluginEnabled } from './patch-file.ts';
import { findProfile, PROFILE_OPTION, type Profile, rowState } from './profile.ts';

export const enable = switching('enabled', 'Turn the plugin on in a profile');
export const disable = switching('disabled', 'Turn the plugin off in a profile, keeping its settings');

function switching(wanted: 'enabled' | 'disabled', summary: string): Command {
  return {
    usage: '[--profile NAME]',
    summary,
    run(args) {
      const profile = findProfile(parseArgs({ args, options: PROFILE_OPTION }).values.profile);
      console.log(switchRow(profile, wanted));
      return 0;
    },
  };
}

function switchRow(profile: Profile, wanted: 'enabled' | 'disabled'): string {
  const stateBefore = rowState(profile);
  if (stateBefore === 'not installed') {
    throw new Error(
      `the plugin is not in profile ${profile.name}; add it with dsh plugin --profile ${profile.name} add`,
    );
  }
  if (stateBefore === wanted) return `Already ${wanted} in profile ${profile.name}.`;
  const link = join(profile.folder, 'cordis.patch.yml');
  const exists = existsSync(link);
  const path = exists ? realpathSync(link) : link;
  const mode = exists ? statSync(path).mode : undefined;
  const before = exists ? readFileSync(path) : Buffer.from('[]\n');
  let isWritten = false;
  try {
    const text = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(before);
    writeAtomic(path, withPluginEnabled(text, wanted === 'enabled'), mode);
    isWritten = true;
    const state = rowState(profile);
    if (state.startsWith('unknown')) return `Wrote ${path}. Not checked, as dsh is not on PATH.`;
    if (state !== wanted) throw new Error(`the row is still ${state}; look in cordis.patch.yml of the dsh home`);
    return `Now ${wanted} in profile ${profile.name}.`;
  } catch (error) {
    if (isWritten) writeAtomic(path, before, mode);
    throw new Error(`left ${path} unchanged: ${messageOf(error)}`);
  }
}
