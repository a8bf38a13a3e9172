/** Finds other plugins' policy, whose verdicts may depend on the order of calls. */
import type { Agent, Context } from '../host/types.ts';
import {
  HOOK_BRIDGES,
  hasGuards,
  LOG_REVIEWERS,
  listenersOf,
  PASSIVE_LISTENERS,
  runningPlugins,
} from '../host/versions.ts';

export interface OtherPolicy {
  /** Who they are, for status. */
  owners: string[];
  /** Whether a verdict on a call that starts early can stand in for the verdict on the loop's call. */
  reusable: boolean;
  /** Whether one of them also reviews results, and so may expect the very call that it saw before. */
  pairsHooks: boolean;
}

/** Undefined when there is none. */
export function otherPolicy(ctx: Context, agent: Agent): OtherPolicy | undefined {
  const listeners = listenersOf(ctx, 'tools/pre-execute');
  const judges = (listeners ?? []).filter((fiber) => fiber !== ctx.fiber && !PASSIVE_LISTENERS.includes(fiber.name));
  const owners = judges.map((fiber) => fiber.name);
  owners.push(...runningPlugins(ctx, HOOK_BRIDGES).map(({ name }) => name));
  // Guards run after every listener, so we cannot keep one from being asked twice.
  const guarded = hasGuards(ctx, agent);
  if (guarded) owners.push('a tool guard');
  if (!listeners || guarded === undefined) owners.push('policy that this dsh does not let us see');
  if (!owners.length) return undefined;
  return {
    owners: [...new Set(owners)],
    reusable: !guarded && !owners.some((name) => LOG_REVIEWERS.test(name)),
    pairsHooks: !!listenersOf(ctx, 'tools/post-execute')?.some((fiber) => judges.includes(fiber)),
  };
}
