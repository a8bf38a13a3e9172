/** Asks the sidecar what the model will call next, starts those calls, and tells it what really happened. */

import type { Bridge } from '../../../../mod.ts';
import { type Call, callKey, GATE_TOOL, MAX_TEXT_LENGTH } from '../../../rules/calls.ts';
import { fieldsOf, isRecord, recordsIn } from '../../../rules/values.ts';
import { DRIFT_FORMAT, driftPath } from '../../../state/drift.ts';
import { GUESSABLE_TOOLS_FORMAT, guessableToolsPath } from '../../../state/guessable-tools.ts';
import { optionalFiles } from '../../../state/optional-files.ts';
import type { PrefetchConfig } from '../../config.ts';
import { isCodeMode, textOf } from '../../host/messages.ts';
import type { Agent, ToolSchema } from '../../host/types.ts';
import { isEarlyCall, type RunAhead } from '../../runtime/early-calls.ts';
import { type Feature, warn } from '../../runtime/feature.ts';
import type { Shared } from '../../runtime/shared.ts';
import { createRests, type Latencies } from './guess-limits.ts';
import type { Sidecar } from './sidecar.ts';
import { collectUserText } from './user-text.ts';

export interface InterceptorParts {
  sidecar: Sidecar;
  latencies: Latencies;
  runAhead: RunAhead;
  /** A cheap test that spares users with no guessable tool any work. */
  hasGuessRules(): boolean;
  /** The gateway records calls to its own tools itself. */
  isSidecarTool(name: string): boolean;
}

/** An agent that has been seen while guesses were allowed. */
interface Watched {
  catalog: readonly ToolSchema[];
  guessable: Set<string>;
  /** What was predicted for this step, started or not. */
  predicted: Set<string>;
}

export function installInterceptor(feature: Feature, config: PrefetchConfig, parts: InterceptorParts, shared: Shared) {
  const { sidecar, latencies, runAhead } = parts;
  const { catalog, effects, stepOf, tallies } = shared;
  const report = (line: string) => warn(feature.ctx, line);
  const driftFile = optionalFiles(report, DRIFT_FORMAT);
  const guessableFile = optionalFiles(report, GUESSABLE_TOOLS_FORMAT);
  const rests = createRests();
  const watched = new Map<Agent | undefined, Watched>();
  const unsentText = collectUserText(feature);
  const checkedThisTurn = new WeakSet<Agent>();
  let sent: { bridge?: Bridge; json?: string } = {};
  let isCatalogStale = true;
  let storedNames: string | undefined;

  /** Other profiles share the file, so what it says of tools that this agent lacks stays. */
  const storeGuessable = (tools: readonly ToolSchema[], names: string[]) => {
    const live = new Set(tools.map(({ name }) => name));
    guessableFile.update(guessableToolsPath(), (stored = []) => [
      ...stored.filter((name) => !live.has(name)),
      ...names,
    ]);
    storedNames = `${names}`;
  };

  const refreshWatched = (agent: Agent): Watched | undefined => {
    const tools = catalog.tools(agent);
    const before = watched.get(agent);
    if (before?.catalog === tools && checkedThisTurn.has(agent)) return before;
    checkedThisTurn.add(agent);
    const names = tools
      .map(({ name }) => name)
      .filter((name) => effects.mayGuess(agent, name) && !parts.isSidecarTool(name));
    isCatalogStale ||= before?.catalog !== tools || `${names}` !== `${[...before.guessable]}`;
    if (`${names}` !== storedNames) storeGuessable(tools, names);
    watched.set(agent, { catalog: tools, guessable: new Set(names), predicted: new Set() });
    return watched.get(agent);
  };

  /** Agents can have different tools, and the sidecar has one catalog: it gets them all. */
  const sendCatalog = () => {
    const bridge = sidecar.bridge();
    if (!bridge || (bridge === sent.bridge && !isCatalogStale)) return;
    isCatalogStale = false;
    const union = new Map<string, ToolSchema & { prefetch: boolean }>();
    for (const { catalog: tools, guessable } of watched.values()) {
      for (const tool of tools) {
        const prefetch = !!union.get(tool.name)?.prefetch || (guessable.has(tool.name) && latencies.isSlow(tool.name));
        union.set(tool.name, { ...tool, prefetch });
      }
    }
    const tools = [...union.values()];
    const json = JSON.stringify(tools);
    if (bridge === sent.bridge && json === sent.json) return;
    sent = { bridge, json };
    sidecar
      .ask('gw_register_tools', { tools })
      .then(() => sidecar.ask('gw_tool_catalog', {}))
      .then((drift) => {
        if (DRIFT_FORMAT.isValid(drift))
          driftFile.write(driftPath(), { missing: drift.missing, changed: drift.changed });
      });
  };

  const startGuesses = feature.guard(
    (agent: Agent, state: Watched, guess: ReturnType<RunAhead['guess']>, answer: unknown) => {
      // The sidecar may be anyone's program, so nothing in its answer is taken on trust.
      const calls = recordsIn(fieldsOf(answer).predictions).flatMap(({ tool, arguments: args }): Call[] =>
        typeof tool === 'string' && isRecord(args) ? [{ name: tool, arguments: args }] : [],
      );
      const usable = calls.filter(({ name }) => state.guessable.has(name) && latencies.isSlow(name));
      for (const call of usable.slice(0, config.maxGuesses)) {
        state.predicted.add(callKey(call));
        if (rests.isResting(call.name)) continue;
        guess?.(call, async (hit, early) => {
          tallies.note(agent, { kind: 'guess', tool: call.name, hit });
          if (!hit) rests.miss(call.name, !!(await early.result)?.isError);
        });
      }
    },
  );

  const predictions = new WeakMap<object, ReturnType<Sidecar['ask']>>();
  feature.watchResponses('outer', (agent, request) => {
    const step = stepOf(agent);
    const state = parts.hasGuessRules() && !isCodeMode(request) ? refreshWatched(agent) : undefined;
    if (!state) watched.delete(agent);
    if (!step || !state?.guessable.size) return undefined;
    // A retry is the same step to the predictor, but its guesses must start again.
    if (!predictions.has(step)) {
      rests.nextStep();
      state.predicted.clear();
      sendCatalog();
      const args = { session_id: agent.id, user_msg: unsentText.get(agent), top_k: Math.max(config.maxGuesses, 1) };
      predictions.set(step, sidecar.ask('gw_predict_next', args));
      if (sidecar.bridge()) unsentText.delete(agent);
    }
    const guess = runAhead.guess(agent);
    predictions.get(step)?.then((answer) => startGuesses(agent, state, guess, answer));
    return undefined;
  });

  // This event carries a result after every policy, so the sidecar is never told what was redacted.
  feature.on('tools/result', (exec, result) => {
    const state = watched.get(exec.agent);
    if (!state?.guessable.size || isEarlyCall(exec) || exec.name === GATE_TOOL || parts.isSidecarTool(exec.name))
      return;
    const run = stepOf(exec.agent)?.runs.findLast(({ callId, name }) => callId === exec.callId && name === exec.name);
    const latency = run?.end === undefined ? 0 : run.end - run.start;
    if (state.guessable.has(exec.name)) {
      if (run && !result.isError && latencies.record(exec.name, latency)) isCatalogStale = true;
      if (state.predicted.has(callKey(exec))) rests.hit(exec.name);
    }
    sidecar.ask('gw_observe', {
      session_id: exec.agent?.id,
      tool_name: exec.name,
      arguments: fieldsOf(exec.arguments),
      result: textOf(result.content).slice(0, MAX_TEXT_LENGTH),
      is_error: result.isError,
      latency_ms: latency,
    });
  });

  // What the user trusts can change between turns.
  feature.onSession(['turn/end'], (agent) => checkedThisTurn.delete(agent));
  feature.on('agent/disposed', ({ agent }) => {
    if (watched.get(agent)?.guessable.size) sidecar.ask('gw_reset', { session_id: agent.id });
    watched.delete(agent);
  });

  return { resting: rests.resting };
}
