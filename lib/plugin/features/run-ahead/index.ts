/** Decides which calls of a response start early: read-only calls as they stream in, and guesses before that. */
import { createCallAssembler } from '../../../../mod.ts';
import { type Call, callKey } from '../../../rules/calls.ts';
import type { Config } from '../../config.ts';
import { hasBackgroundWork } from '../../host/background-work.ts';
import { endedNormally, isCodeMode } from '../../host/messages.ts';
import type { Agent } from '../../host/types.ts';
import { allowsDirectParkedCalls } from '../../host/versions.ts';
import { type EarlyCall, installEarlyCalls, type RunAhead } from '../../runtime/early-calls.ts';
import type { Feature } from '../../runtime/feature.ts';
import { otherPolicy } from '../../runtime/other-policy.ts';
import type { Shared } from '../../runtime/shared.ts';

export function installRunAhead(feature: Feature, config: Config, shared: Shared): RunAhead {
  const { ctx } = feature;
  const { catalog, effects, serverLimits, stepOf } = shared;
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
    const isFull = () => started.filter((early) => !early.isSettled()).length >= step.limit;

    // Newer dsh refuses a call unless the request listed that very definition, and a re-sync replaces definitions.
    const listedTools = allowsDirectParkedCalls(ctx) ? undefined : catalog.tools(agent);
    const willBeRefused = ({ name }: Call) =>
      !catalog.definition(agent, name) ||
      (!!listedTools && (listedTools !== catalog.tools(agent) || !request.tools?.some((tool) => tool.name === name)));

    /** Undefined if the call must wait for the loop. */
    const clearanceFor = (call: Call) => {
      const policy = otherPolicy(ctx, agent);
      if (policy && (!policy.allowsEarlyStarts || (policy.listedOnly && !effects.isListed(agent, call.name)))) {
        return undefined;
      }
      return hasBackgroundWork(ctx, agent) ? undefined : { mustKeepOrder: !!policy?.listedOnly };
    };

    const settleGuesses = () => {
      onlyReadsSoFar = false;
      for (const guess of openGuesses()) guess.drop();
      for (const [guess, settled] of guesses) settled(guess.claimant !== undefined, guess);
      guesses.clear();
    };

    const startStreamed = (call: Call, claimant: string): EarlyCall | undefined => {
      if (!config.loop?.enableStreamingTools || !effects.mayRunAhead(agent, call.name)) return undefined;
      const clearance = clearanceFor(call);
      if (!clearance || (clearance.mustKeepOrder && !allStartedSoFar)) return undefined;
      // The model's own calls outrank guesses.
      const leastLikely = openGuesses().findLast((guess) => !guess.isSettled());
      if (leastLikely && isFull()) leastLikely.drop();
      return start(agent, step, call, { claimant, signal, after: clearance.mustKeepOrder ? previous : undefined });
    };

    const assembler = createCallAssembler((written) => {
      if (!onlyReadsSoFar) return;
      if (effects.of(agent, written).kind !== 'read' || willBeRefused(written)) {
        return settleGuesses();
      }
      const { name, arguments: args } = catalog.targetOf(agent, written);
      const call = { name, arguments: args };
      const guess = guesses.size ? openGuesses().find(({ key }) => key === callKey(call)) : undefined;
      if (guess) guess.claimant = written.id;
      // Policy judges a claimed guess only when the loop gets to it. A later call that started now would be judged
      // before it, out of the model's order, so the guess counts as not started.
      previous = guess ? undefined : startStreamed(call, written.id);
      if (previous) started.push(previous);
      else allStartedSoFar = false;
    });

    guessers.set(
      agent,
      feature.guard((call, settled) => {
        const key = callKey(call);
        if (!onlyReadsSoFar || isFull() || started.some((early) => early.key === key)) return;
        if (!effects.mayGuess(agent, call.name) || effects.of(agent, call).kind !== 'read') return;
        // On a server that takes few calls at once, a guess would hold up a real call.
        if (serverLimits.isLowered(call.name)) return;
        const guess = clearanceFor(call) && start(agent, step, call, { signal });
        if (!guess) return;
        started.push(guess);
        guesses.set(guess, settled);
      }),
    );

    return {
      chunk(chunk) {
        if (chunk.type === 'finish') isFinished = endedNormally(chunk);
        else if (!onlyReadsSoFar) return undefined;
        else if (chunk.type === 'tool-call-delta') assembler.push(chunk);
        else if (chunk.type === 'block-start' && chunk.blockType === 'tool-call') assembler.push(chunk);
        else if (chunk.type === 'block-end' && chunk.block.type === 'tool-call')
          assembler.push({ ...chunk.block, index: chunk.index });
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
