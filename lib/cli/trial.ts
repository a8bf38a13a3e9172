/** Boots a profile for `doctor`'s scripted turns, changed so that they reach nobody and leave nothing behind. */
import { join } from 'node:path';
import type { Finding } from '../plugin/command/trial/index.ts';
import { HOOK_BRIDGES } from '../plugin/host/versions.ts';
import { bootOnce, temporaryFolder } from './boot-once.ts';
import type { Profile, Rows } from './profile.ts';

/** The turns need none of the user's servers, and must not be exported or set off their hooks. */
const LEFT_OUT = new RegExp(`^@deepseek-ai/dsh-(mcp-client$|session-telemetry-|schedule$)|${HOOK_BRIDGES.source}`);

/** `config` replaces the plugin's own. Whatever the turns store goes into a temporary folder. */
export function tryFeatures(profile: Profile, rows: Rows, config: object): Finding[] {
  const folder = temporaryFolder();
  const patches = [...rows].flatMap(([id, row]) => {
    const patch = patchFor(/^ {2}name: '?([^'\r\n]*)/m.exec(row)?.[1] ?? '', folder);
    return id && patch ? { id, ...patch } : [];
  });
  const env = { DSH_SLIPSTREAM_STATE_DIR: join(folder, 'state') };
  return JSON.parse(
    bootOnce(profile, 'trial', [folder], { rows, env, patches: [...patches, { id: 'slipstream', config }] }),
  );
}

/** Goes by package, since the user may have given a row any id and any folder. */
function patchFor(name: string, folder: string): object | undefined {
  if (name === '@deepseek-ai/dsh-session-persistence-jsonl') {
    return { disabled: false, config: { root: join(folder, 'sessions') } };
  }
  // Any other store of sessions gives way to that one.
  if (LEFT_OUT.test(name) || /persistence/.test(name)) return { disabled: true };
  if (name === '@deepseek-ai/dsh-storage-json') return { config: { root: join(folder, 'storages') } };
  if (/^@deepseek-ai\/.*-sqlite$/.test(name)) return { config: { path: ':memory:' } };
  // In Code Mode the script could not call a tool directly.
  return name === '@deepseek-ai/dsh-tools' ? { config: {} } : undefined;
}
