/** Lets calls that cannot affect each other overlap, by answering the stock loop's `isConcurrencySafe`. */
import type { Effect } from '../../../../mod.ts';
import { planBatch } from '../../../rules/batch-plan.ts';
import { type Call, CODE_TOOL, callKey, GATE_TOOL, type ModelCall, parseArguments } from '../../../rules/calls.ts';
import { EXCLUSIVE } from '../../../rules/effects.ts';
import { isRecord } from '../../../rules/values.ts';
import type { LoopConfig } from '../../config.ts';
import { type Change, isParallelInStock } from '../../host/definitions.ts';
import { endedNormally } from '../../host/messages.ts';
import type { Agent, Exec } from '../../host/types.ts';
import type { Feature } from '../../runtime/feature.ts';
import { otherPolicy } from '../../runtime/other-policy.ts';
import type { Shared } from '../../runtime/shared.ts';
import type { Step } from '../../runtime/steps.ts';
import { withRealPaths } from './real-paths.ts';

/** Planning compares calls pairwise. A larger batch runs as in stock. */
const MAX_PLANNED_CALLS = 500;

/** A running Code Mode program, whose calls cannot be known beforehand. */
interface Program {
  exec: Exec;
  inFlight: Map<Exec, { isRead: boolean; widened: boolean }>;
}

export function installOverlap(feature: Feature, config: LoopConfig, { catalog, effects, stepOf }: Shared): void {
  const { ctx } = feature;
  const plans = new WeakMap<Step, Set<string>>();
  const programs = new WeakMap<Step, Program>();

  const ourClassifier: Change<'isConcurrencySafe'> = {
    key: 'isConcurrencySafe',
    replace: (original, definition) => (args) => {
      const inStock = original?.call(definition, args) === true;
      return classify({ name: definition.name, arguments: args }, inStock) ?? inStock;
    },
  };

  const answerForTool = (agent: Agent, step: Step, name: string) => {
    const definition = catalog.definition(agent, name);
    if (definition) step.change(definition, ourClassifier);
  };

  /** A call's effect, made exclusive where other policy or the config requires it. */
  const effectJudge = (agent: Agent) => {
    const policy = otherPolicy(ctx, agent);
    return (call: Call): Effect => {
      if (policy?.listedOnly && !effects.isListed(agent, catalog.targetOf(agent, call).name)) return EXCLUSIVE;
      const effect = effects.of(agent, call);
      return effect.kind === 'write' && (policy || !config.enablePathAwareBarrier) ? EXCLUSIVE : effect;
    };
  };

  const classify = feature.guard((call: Call, inStock: boolean) => {
    const agent = ctx.agents.currentInitiator();
    const step = stepOf(agent);
    if (!agent || !step) return inStock;
    const program = programs.get(step);
    if (!program) return inStock || !!plans.get(step)?.has(callKey(call));
    // Resolving a path takes time that we do not have here, so inside a program only reads are widened.
    const others = [...program.inFlight.values()];
    if (effectJudge(agent)(call).kind !== 'read') return inStock && !others.some((other) => other.widened);
    return inStock || others.every((other) => other.isRead);
  });

  const plan = async (agent: Agent, step: Step, calls: ModelCall[]) => {
    const effectOf = effectJudge(agent);
    const written = calls.map((call) => ({ call, effect: effectOf(call) }));
    // A call of unknown effect may move files or links, so no later path can be resolved yet.
    const unknown = written.findIndex(({ effect }) => effect.kind === 'exclusive');
    const isResolvable = (index: number) => unknown < 0 || index < unknown;
    const needsPaths = written.some(({ effect }, index) => effect.kind === 'write' && isResolvable(index));
    const entries = await Promise.all(
      written.map(async ({ call, effect }, index) => {
        const unresolved = effect.kind === 'write' ? EXCLUSIVE : effect;
        return {
          call,
          parallelInStock: isParallelInStock(catalog.definition(agent, call.name), call.arguments),
          effect: needsPaths && isResolvable(index) ? await withRealPaths(ctx, agent, effect) : unresolved,
        };
      }),
    );
    if (stepOf(agent) !== step) return;
    const widened = planBatch(entries);
    // The loop does not say which call it is asking about, so equal calls get the safer answer.
    const barriers = new Set(entries.filter((entry) => !widened.has(entry)).map(({ call }) => callKey(call)));
    const keys = new Set<string>();
    for (const { call } of widened) {
      const key = callKey(call);
      if (barriers.has(key)) continue;
      keys.add(key);
      step.widened.add(call.callId);
      answerForTool(agent, step, call.name);
    }
    plans.set(step, keys);
  };

  feature.watchResponses('outer', (agent) => {
    const step = stepOf(agent);
    const calls = new Map<number, ModelCall | undefined>();
    return (
      step && {
        chunk(chunk) {
          // The loop orders blocks by where they first appear, which need not be where they end.
          if (chunk.type === 'tool-call-delta' || (chunk.type === 'block-start' && chunk.blockType === 'tool-call')) {
            calls.set(chunk.index, calls.get(chunk.index));
          } else if (chunk.type === 'block-end' && chunk.block.type === 'tool-call') {
            const { id = '', name = '', arguments: raw = '' } = chunk.block;
            calls.set(chunk.index, { callId: id, name, arguments: parseArguments(raw) });
          } else if (chunk.type === 'finish' && calls.size > 1 && calls.size <= MAX_PLANNED_CALLS) {
            const batch = [...calls.values()];
            if (endedNormally(chunk) && batch.every((call) => call !== undefined)) return plan(agent, step, batch);
          }
          return undefined;
        },
      }
    );
  });

  feature.around('tools/pre-execute', 'outer', (exec, next) => {
    const { agent } = exec;
    const step = stepOf(agent);
    if (!agent || !step) return next();
    if (exec.name === CODE_TOOL && isRecord(exec.arguments)) {
      programs.set(step, { exec, inFlight: new Map() });
      const words = new Set(String(exec.arguments.code).match(/[\w-]+/g));
      const names = [GATE_TOOL, ...catalog.tools(agent).map(({ name }) => name)];
      for (const name of names) if (words.has(name) && name !== CODE_TOOL) answerForTool(agent, step, name);
    } else if (exec.parent) {
      const isRead = effectJudge(agent)(exec).kind === 'read';
      const widened = isRead && !isParallelInStock(catalog.definition(agent, exec.name), exec.arguments);
      programs.get(step)?.inFlight.set(exec, { isRead, widened });
      if (widened) step.widened.add(exec.callId);
    }
    return next();
  });

  feature.on('tools/result', (exec) => {
    const step = stepOf(exec.agent);
    const program = step && programs.get(step);
    if (step && program?.exec === exec) programs.delete(step);
    else program?.inFlight.delete(exec);
  });

  // Outside the timeout policy, so that waiting for a place is not held against the call.
  feature.around('tools/execute', 'outer', (exec, next) => {
    const step = stepOf(exec.agent);
    return step?.widened.has(exec.callId) && exec.name !== GATE_TOOL ? step.withinLimit(next) : next();
  });
}
