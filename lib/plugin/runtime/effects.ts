/** The one place that says what a call does. Unknown means exclusive. */
import { type Effect, matchTools } from '../../../mod.ts';
import { type Call, CODE_TOOL, GATE_TOOL } from '../../rules/calls.ts';
import { isReadOnlyCommand } from '../../rules/shell.ts';
import { isRecord } from '../../rules/values.ts';
import type { Config } from '../config.ts';
import type { Agent } from '../host/types.ts';
import type { Catalog } from './catalog.ts';
import type { Trust } from './trust.ts';

export const EXCLUSIVE: Effect = { kind: 'exclusive' };
const READS_EVERYTHING: Effect = { kind: 'read' };
const WEB_READS = ['web_search', 'web_fetch'];
const SHELLS = ['bash', 'pwsh'];
const PATH_ARGUMENTS: Record<string, string> = {
  read: 'file_path',
  read_image: 'file_path',
  edit: 'file_path',
  write: 'file_path',
  grep: 'path',
  glob: 'path',
  str_replace_editor: 'path',
};
const FILE_TOOLS = Object.keys(PATH_ARGUMENTS);
/** Tools that we judge ourselves, so that a broad pattern such as `*` cannot make them read-only. */
const KNOWN_TOOLS = [...FILE_TOOLS, ...SHELLS, CODE_TOOL, GATE_TOOL, 'apply_patch', 'subagent', 'subagent_fork'];

export interface Effects {
  /** Paths are as the model wrote them. */
  of(agent: Agent, call: Call): Effect;
  /** Whether the user listed the tool as read-only, or accepted it after a scan. */
  isListed(agent: Agent, name: string): boolean;
  /** Whether the tool overlaps by default, on its server's word. It never starts early. */
  isDeclared(agent: Agent, name: string): boolean;
  /** Listed or declared as read-only whatever its arguments, and no wait, so it can safely be sent twice. */
  isRemoteRead(agent: Agent, name: string): boolean;
  /** Read-only whatever its arguments, perhaps slow, and unchanged by running early. */
  mayRunAhead(agent: Agent, name: string): boolean;
  mayGuess(agent: Agent, name: string): boolean;
  isLocalRead(agent: Agent, call: Call): boolean;
}

export function createEffects(config: Config, catalog: Catalog, trust: Trust): Effects {
  const listed = matchTools(config.readOnly);
  const removed = matchExclusions(config.readOnly);
  const guessPatterns = config.prefetch?.tools ?? [];
  const listedForGuesses = matchTools(guessPatterns);
  const removedFromGuesses = matchExclusions(guessPatterns);
  const isWait = matchTools(['job_output', ...(config.loop?.interruptible ?? [])]);

  const isListed: Effects['isListed'] = (agent, name) =>
    listed(name) || (!removed(name) && !!trust.grantFor(agent, name));
  const isDeclared: Effects['isDeclared'] = (agent, name) =>
    !!config.loop?.overlapDeclaredReads && !removed(name) && trust.isDeclaredRead(agent, name);
  const readsEverything = (agent: Agent, name: string) =>
    !KNOWN_TOOLS.includes(name) && (isListed(agent, name) || (WEB_READS.includes(name) && !removed(name)));
  const mayRunAhead: Effects['mayRunAhead'] = (agent, name) => readsEverything(agent, name) && !isWait(name);

  const of: Effects['of'] = (agent, call) => {
    const { name, arguments: args } = catalog.targetOf(agent, call);
    // A call with `sandbox_permissions` prompts from inside its body.
    if (!isRecord(args) || args.sandbox_permissions !== undefined || removed(name)) return EXCLUSIVE;
    if (FILE_TOOLS.includes(name)) return fileEffect(name, args);
    if (name === GATE_TOOL) {
      return args.action === 'find' || args.action === 'status' ? { kind: 'read', paths: [] } : EXCLUSIVE;
    }
    if (!SHELLS.includes(name))
      return readsEverything(agent, name) || isDeclared(agent, name) ? READS_EVERYTHING : EXCLUSIVE;
    if (args.run_in_background || typeof args.command !== 'string') return EXCLUSIVE;
    if (!isReadOnlyCommand(args.command, name)) return EXCLUSIVE;
    // The persistent shell has the same name and keeps state between calls. It has no `workdir`.
    const parameters = catalog.definition(agent, name)?.parameters.properties;
    return isRecord(parameters) && 'workdir' in parameters ? READS_EVERYTHING : EXCLUSIVE;
  };

  return {
    of,
    isListed,
    isDeclared,
    isRemoteRead: (agent, name) => (readsEverything(agent, name) || isDeclared(agent, name)) && !isWait(name),
    mayRunAhead,
    mayGuess: (agent, name) =>
      (listedForGuesses(name) || (!removedFromGuesses(name) && !!trust.grantFor(agent, name)?.guess)) &&
      mayRunAhead(agent, name),
    isLocalRead: (agent, call) => FILE_TOOLS.includes(call.name) && of(agent, call).kind === 'read',
  };
}

function fileEffect(name: string, args: Record<string, unknown>): Effect {
  const path = args[PATH_ARGUMENTS[name] as string];
  const paths = typeof path === 'string' ? [path] : undefined;
  const writes = name === 'edit' || name === 'write' || (name === 'str_replace_editor' && args.command !== 'view');
  if (!writes) return { kind: 'read', paths };
  return paths ? { kind: 'write', paths } : EXCLUSIVE;
}

function matchExclusions(patterns: readonly string[]): (name: string) => boolean {
  return matchTools(patterns.flatMap((pattern) => (pattern.startsWith('!') ? pattern.slice(1) : [])));
}
