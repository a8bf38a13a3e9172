/** Decides which calls of a response start early: read-only calls as they stream in, and guesses before that. */
import { type Call, callKey, type ModelCall } from '../../../rules/calls.ts';
import type { Config } from '../../config.ts';
import { endedNormally, isCodeMode } from '../../host/messages.ts';
import type { Agent } from '../../host/types.ts';
import { type EarlyCall, installEarlyCalls, type RunAhead } from '../../runtime/early-calls.ts';
import type { Feature } from '../../runtime/feature.ts';
import { type OtherPolicy, otherPolicy } from '../../runtime/other-policy.ts';
import type { Shared } from '../../runtime/shared.ts';
import { watchCalls } from './streamed-calls.ts';

export function installRunAhead(feature: Feature, config: Config, shared: Shared): RunAhead {
  const { catalog, effects, stepOf } = shared;
  const start = installEarlyCalls(feature, shared);
  const guessers = new WeakMap<Agent, ReturnType<RunAhead['guess']>>();

  feature.watchResponses('outer', (agent, request) => {
    const step = stepOf(agent);
    if (!step || (isCodeMode(request) && request.tools?.length === 1)) return undefined;
    const { signal } = request;
    const started: EarlyCall[] = [];
    const guesses = new Map<EarlyCall, (hit: boolean, early: EarlyCall) => void>();
    // A result fetched now would be stale once an earlier call of the response has written.
    let onlyReadsSoFar = true;
    let allStartedSoFar = true;
    let previous: EarlyCall | undefined;
    let isFinished = false;

    const openGuesses = () => [...guesses.keys()].filter((guess) => guess.claimant === undefined);
    const isFull = () => started.filter((early) => !early.isSettled).length >= step.limit;

    const permits = (policy: OtherPolicy | undefined, call: Call) =>
      !policy || (policy.reusable && effects.isListed(agent, call.name));

    const settleGuesses = () => {
      onlyReadsSoFar = false;
      for (const guess of openGuesses()) guess.drop();
      for (const [guess, settled] of guesses) settled(guess.claimant !== undefined, guess);
      guesses.clear();
    };

    const startStreamed = (call: Call, claimant: string): EarlyCall | undefined => {
      if (!config.loop?.enableStreamingTools || !effects.mayRunAhead(agent, call.name)) return undefined;
      const policy = otherPolicy(feature.ctx, agent);
      if (policy && !(allStartedSoFar && permits(policy, call))) return undefined;
      // The model's own calls outrank guesses.
      const leastLikely = openGuesses().findLast((guess) => !guess.isSettled);
      if (leastLikely && isFull()) leastLikely.drop();
      return start(agent, step, call, {
        claimant,
        signal,
        after: policy && previous,
        isReviewedItself: policy?.pairsHooks,
      });
    };

    const feed = watchCalls((written: ModelCall) => {
      if (!onlyReadsSoFar) return;
      if (effects.of(agent, written).kind !== 'read' || !catalog.definition(agent, written.name)) {
        return settleGuesses();
      }
      const { name, arguments: args } = catalog.targetOf(agent, written);
      const call = { name, arguments: args };
      const guess = guesses.size ? openGuesses().find(({ key }) => key === callKey(call)) : undefined;
      if (guess) guess.claimant = written.callId;
      // Policy is asked again for a claimed guess, so for the order of asking it has not started.
      previous = guess ? undefined : startStreamed(call, written.callId);
      if (previous) started.push(previous);
      else allStartedSoFar = false;
    });

    guessers.set(
      agent,
      feature.guard((call, settled) => {
        const key = callKey(call);
        if (!onlyReadsSoFar || isFull() || started.some((early) => early.key === key)) return;
        if (!effects.mayGuess(agent, call.name) || effects.of(agent, call).kind !== 'read') return;
        const guess = permits(otherPolicy(feature.ctx, agent), call) && start(agent, step, call, { signal });
        if (!guess) return;
        started.push(guess);
        guesses.set(guess, settled);
      }),
    );

    return {
      chunk(chunk) {
        if (chunk.type === 'finish') {
          isFinished = endedNormally(chunk);
        } else if (onlyReadsSoFar) feed(chunk);
        return undefined;
      },
      close() {
        guessers.delete(agent);
        settleGuesses();
        if (!isFinished) for (const early of started) early.drop();
      },
    };
  });

  return { guess: (agent) => guessers.get(agent) };
}
