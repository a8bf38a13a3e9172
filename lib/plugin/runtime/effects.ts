/** The one place that says what a call does: by the rules for dsh's own tools, and by the config and trust for others. */
import { type Effect, matchTools } from '../../../mod.ts';
import type { Call } from '../../rules/calls.ts';
import {
  EXCLUSIVE,
  FILE_TOOLS,
  KNOWN_TOOLS,
  knownEffect,
  READS_EVERYTHING,
  SHELLS,
  WEB_READS,
} from '../../rules/effects.ts';
import { isRecord } from '../../rules/values.ts';
import type { Config } from '../config.ts';
import type { Agent } from '../host/types.ts';
import type { Catalog } from './catalog.ts';
import type { Trust } from './trust.ts';

export interface Effects {
  /** Paths are as the model wrote them. */
  of(agent: Agent, call: Call): Effect;
  /** Whether the user listed the tool as read-only, or trusted it. */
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
  const countsAsRead = (agent: Agent, name: string) => readsEverything(agent, name) || isDeclared(agent, name);
  const mayRunAhead: Effects['mayRunAhead'] = (agent, name) => readsEverything(agent, name) && !isWait(name);

  // The persistent shell has the same name as the plain one and keeps state between calls. It has no `workdir`.
  const isPersistentShell = (agent: Agent, name: string) => {
    const parameters = SHELLS.includes(name)
      ? (catalog.definition(agent, name)?.parameters.properties ?? {})
      : undefined;
    return isRecord(parameters) && !('workdir' in parameters);
  };

  const of: Effects['of'] = (agent, call) => {
    const { name, arguments: args } = catalog.targetOf(agent, call);
    // A call with `sandbox_permissions` prompts from inside its body.
    if (!isRecord(args) || args.sandbox_permissions !== undefined || removed(name)) return EXCLUSIVE;
    if (KNOWN_TOOLS.includes(name)) return isPersistentShell(agent, name) ? EXCLUSIVE : knownEffect(name, args);
    return countsAsRead(agent, name) ? READS_EVERYTHING : EXCLUSIVE;
  };

  return {
    of,
    isListed,
    isDeclared,
    isRemoteRead: (agent, name) => countsAsRead(agent, name) && !isWait(name),
    mayRunAhead,
    mayGuess: (agent, name) =>
      (listedForGuesses(name) || (!removedFromGuesses(name) && !!trust.grantFor(agent, name)?.guess)) &&
      mayRunAhead(agent, name),
    isLocalRead: (agent, call) => FILE_TOOLS.includes(call.name) && of(agent, call).kind === 'read',
  };
}

function matchExclusions(patterns: readonly string[]): (name: string) => boolean {
  return matchTools(patterns.flatMap((pattern) => (pattern.startsWith('!') ? pattern.slice(1) : [])));
}
