/** Finds other plugins' policy, which may depend on the order of calls, and says what we must give up beside it. */
import type { Agent, Context } from '../host/types.ts';
import {
  HOOK_BRIDGES,
  hasGuards,
  LOG_REVIEWERS,
  listenersOf,
  runningPlugins,
  STOCK_LISTENERS,
} from '../host/versions.ts';

/** Beside any of it a write overlaps nothing, since a hook that runs after one call may change any file. */
export interface OtherPolicy {
  /** Who they are, for status. */
  owners: string[];
  /** It judges calls before they run, so only the tools that the user listed overlap or start early. */
  listedOnly: boolean;
  allowsEarlyStarts: boolean;
}

/** Undefined when there is none. */
export function otherPolicy(ctx: Context, agent: Agent): OtherPolicy | undefined {
  const othersOn = (event: string) =>
    (listenersOf(ctx, event) ?? []).filter((fiber) => fiber !== ctx.fiber && !STOCK_LISTENERS.includes(fiber.name));
  const reviewers = othersOn('tools/post-execute');
  const judges = [...othersOn('tools/pre-execute'), ...runningPlugins(ctx, HOOK_BRIDGES)].map(({ name }) => name);
  const guarded = hasGuards(ctx, agent);
  if (guarded) judges.push('a tool guard');
  if (guarded === undefined || !listenersOf(ctx, 'tools/pre-execute')) judges.push('policy that this dsh hides');
  if (!judges.length && !reviewers.length) return undefined;

  // A policy may mark a call on its way in and redact it on its way out. An early call would get the mark and the
  // loop's call the review, so the redaction would be skipped.
  const mayPairHooks =
    reviewers.length > 0 && (judges.length > 0 || othersOn('tools/execute').some((fiber) => reviewers.includes(fiber)));
  // Guards run after every listener, so we cannot keep one from being asked twice.
  const mustBeAskedByLoop = !!guarded || judges.some((name) => LOG_REVIEWERS.test(name));
  return {
    owners: [...new Set([...judges, ...reviewers.map(({ name }) => name)])],
    listedOnly: judges.length > 0,
    allowsEarlyStarts: !mayPairHooks && !mustBeAskedByLoop,
  };
}
