/** `enable` and `disable`: switch the plugin's row in a profile. A running dsh follows at once. */
import { chmodSync, chownSync, existsSync, readFileSync, realpathSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { messageOf } from '../rules/values.ts';
import { writeAtomic } from '../state/files.ts';
import { codeOf } from '../state/lock.ts';
import type { Command } from './command.ts';
import { say } from './language.ts';
import { withPluginEnabled } from './patch-file.ts';
import { findProfile, ownRow, PROFILE_OPTION, type Profile } from './profile.ts';

export const enable = switching('enabled', say('Turn the plugin on in a profile', '在配置中启用插件'));
export const disable = switching(
  'disabled',
  say('Turn the plugin off in a profile, keeping its settings', '在配置中停用插件，保留其设置'),
);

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
  const stateBefore = ownRow(profile).state;
  if (stateBefore === 'not installed') {
    const add = `dsh plugin --profile ${profile.name} add`;
    throw new Error(
      say(
        `the plugin is not in profile ${profile.name}; add it with ${add}`,
        `配置 ${profile.name} 中没有此插件；请用 ${add} 添加`,
      ),
    );
  }
  const inChinese = wanted === 'enabled' ? '启用' : '停用';
  if (stateBefore === wanted)
    return say(`Already ${wanted} in profile ${profile.name}.`, `插件在配置 ${profile.name} 中本已${inChinese}。`);
  const link = join(profile.folder, 'cordis.patch.yml');
  const exists = existsSync(link);
  const path = exists ? realpathSync(link) : link;
  const before = exists ? readFileSync(path) : Buffer.from('[]\n');
  let isWritten = false;
  try {
    const text = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(before);
    replaceContent(path, withPluginEnabled(text, wanted === 'enabled'));
    isWritten = true;
    const state = ownRow(profile).state;
    if (state.startsWith('unknown'))
      return say(`Wrote ${path}. Not checked, as dsh is not on PATH.`, `已写入 ${path}。PATH 中没有 dsh，未作检查。`);
    if (state !== wanted)
      throw new Error(
        say(
          `the row is still ${state}; look in cordis.patch.yml of the dsh home`,
          `插件仍未${inChinese}；请检查 dsh 主目录中的 cordis.patch.yml`,
        ),
      );
    return say(`Now ${wanted} in profile ${profile.name}.`, `已在配置 ${profile.name} 中${inChinese}插件。`);
  } catch (error) {
    if (isWritten) replaceContent(path, before);
    throw new Error(say(`left ${path} unchanged: `, `${path} 保持不变：`) + messageOf(error));
  }
}

/** The file is the user's, so it keeps its mode, its owner and its other names. */
function replaceContent(path: string, content: string | Uint8Array): void {
  const original = statSync(path, { throwIfNoEntry: false });
  if (original?.nlink === 1) {
    try {
      writeAtomic(path, content, (draft) => {
        chownSync(draft, original.uid, original.gid);
        chmodSync(draft, original.mode);
      });
      return;
    } catch (error) {
      // We may be allowed to write a file that we cannot own or replace, such as one mounted into a container.
      if (!['EPERM', 'EACCES', 'EBUSY'].includes(codeOf(error))) throw error;
    }
  }
  writeFileSync(path, content);
}
