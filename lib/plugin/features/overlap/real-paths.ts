/** Turns the paths in an effect into the files that they name. A path that cannot be pinned down clashes with all. */
import { lstat } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { Effect } from '../../../../mod.ts';
import { EXCLUSIVE } from '../../../rules/effects.ts';
import type { Agent, Context, FileSystem } from '../../host/types.ts';
import { workingDirectory } from '../../host/versions.ts';

// Tools disagree on whether `..` applies before or after a symbolic link.
const PARENT_SEGMENT = /(^|[\\/])\.\.([\\/]|$)/;
// These change what a search finds in folders that they are not in.
const IGNORE_FILE = /(\.(git|rg)?ignore|[\\/]info[\\/]exclude)$/i;

export async function withRealPaths(ctx: Context, agent: Agent, effect: Effect): Promise<Effect> {
  if (effect.kind === 'exclusive' || !effect.paths) return effect;
  // A preset can have a file system of its own.
  const fs = (agent.ctx.get('fs') ?? ctx.get('fs')) as FileSystem | undefined;
  const cwd = workingDirectory(ctx, agent.session);
  const realPath = async (path: string) => {
    if (PARENT_SEGMENT.test(path)) return undefined;
    const target = await fs?.resolve(path, { cwd }).catch(() => undefined);
    if (!target || IGNORE_FILE.test(target.targetKey) || (await hasDanglingLink(target.targetKey))) return undefined;
    return effect.kind === 'write' && (await hasOtherNames(target.targetKey)) ? undefined : target.targetKey;
  };
  const paths = await Promise.all(effect.paths.map(realPath));
  if (paths.every((path) => path !== undefined)) return { kind: effect.kind, paths };
  return effect.kind === 'read' ? { kind: 'read' } : EXCLUSIVE;
}

/** A link left in a resolved path points at something missing, which a sibling call may be about to create. */
async function hasDanglingLink(path: string): Promise<boolean> {
  const entry = await lstat(path).catch(() => undefined);
  if (entry) return entry.isSymbolicLink();
  return dirname(path) !== path && hasDanglingLink(dirname(path));
}

/** A file's hard links can be anywhere, even inside a folder that a sibling call searches. */
async function hasOtherNames(path: string): Promise<boolean> {
  const entry = await lstat(path).catch(() => undefined);
  return !!entry?.isFile() && entry.nlink > 1;
}
