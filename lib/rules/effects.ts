/** What a call to one of dsh's own tools does, judged by its arguments. Unknown means exclusive. */
import type { Effect } from '../../mod.ts';
import { CODE_TOOL, GATE_TOOL } from './calls.ts';
import { isReadOnlyCommand } from './shell.ts';

export const EXCLUSIVE: Effect = { kind: 'exclusive' };
export const READS_EVERYTHING: Effect = { kind: 'read' };
export const WEB_READS = ['web_search', 'web_fetch'];
export const SHELLS = ['bash', 'pwsh'];

const PATH_ARGUMENTS: Record<string, string> = {
  read: 'file_path',
  read_image: 'file_path',
  edit: 'file_path',
  write: 'file_path',
  grep: 'path',
  glob: 'path',
  str_replace_editor: 'path',
};
export const FILE_TOOLS = Object.keys(PATH_ARGUMENTS);

/** Tools that we judge ourselves, so that a broad pattern such as `*` cannot make them read-only. */
export const KNOWN_TOOLS = [...FILE_TOOLS, ...SHELLS, CODE_TOOL, GATE_TOOL, 'apply_patch', 'subagent', 'subagent_fork'];

/** For one of `KNOWN_TOOLS`. Paths are as the model wrote them. */
export function knownEffect(name: string, args: Record<string, unknown>): Effect {
  if (FILE_TOOLS.includes(name)) return fileEffect(name, args);
  if (name === GATE_TOOL) {
    const action = args.action ?? (args.query && !args.tool ? 'find' : undefined);
    return action === 'find' || action === 'status' ? { kind: 'read', paths: [] } : EXCLUSIVE;
  }
  const isPlainCommand = SHELLS.includes(name) && !args.run_in_background && typeof args.command === 'string';
  return isPlainCommand && isReadOnlyCommand(String(args.command), name) ? READS_EVERYTHING : EXCLUSIVE;
}

function fileEffect(name: string, args: Record<string, unknown>): Effect {
  const path = args[PATH_ARGUMENTS[name] as string];
  const paths = typeof path === 'string' ? [path] : undefined;
  const writes = name === 'edit' || name === 'write' || (name === 'str_replace_editor' && args.command !== 'view');
  if (!writes) return { kind: 'read', paths };
  return paths ? { kind: 'write', paths } : EXCLUSIVE;
}
