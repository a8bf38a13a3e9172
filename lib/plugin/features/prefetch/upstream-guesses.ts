/**
 * Has our gateway guess the calls of `prefetch.upstream`. The gateway sees neither dsh's policy nor its other tools,
 * so this file tells it when to guess, and which calls a guess may answer.
 */
import { randomUUID } from 'node:crypto';
import type { McpTool } from '../../../../mod.ts';
import { guessableBy } from '../../../rules/guessable.ts';
import type { PrefetchConfig } from '../../config.ts';
import { isCodeMode } from '../../host/messages.ts';
import type { Agent } from '../../host/types.ts';
import type { Feature } from '../../runtime/feature.ts';
import { otherPolicy } from '../../runtime/other-policy.ts';
import type { Shared } from '../../runtime/shared.ts';
import type { Latencies } from './guess-limits.ts';
import type { Sidecar } from './sidecar.ts';
import { collectUserText } from './user-text.ts';

export interface UpstreamParts {
  sidecar: Sidecar;
  latencies: Latencies;
  /** The sidecar's tools, by their names in dsh. */
  tools: ReadonlyMap<string, McpTool>;
}

/** Returns a function that gives the `step` for a call's `_meta`. Only a guess made for that step answers the call. */
export function installUpstreamGuesses(
  feature: Feature,
  config: PrefetchConfig,
  { sidecar, latencies, tools }: UpstreamParts,
  { catalog, effects, stepOf }: Shared,
): (agent: Agent | undefined, name: string) => string | undefined {
  const isAllowed = guessableBy(config.tools);
  const unsentText = collectUserText(feature);
  const steps = new WeakMap<object, string>();

  const mayGuess = (agent: Agent, name: string) => {
    const tool = tools.get(name);
    if (!tool || tool.name.startsWith('gw_') || !catalog.definition(agent, name)) return false;
    return effects.mayGuess(agent, name) || isAllowed({ name, annotations: tool.annotations });
  };

  feature.watchResponses('outer', (agent, request) => {
    const step = stepOf(agent);
    // These guesses do not pass through dsh, so another plugin's policy would never be asked about them.
    if (!step || !sidecar.bridge() || isCodeMode(request) || otherPolicy(feature.ctx, agent)) return undefined;
    const slow = [...tools].filter(([name]) => latencies.isSlow(name) && mayGuess(agent, name));
    steps.set(step, randomUUID());
    sidecar.ask('gw_prefetch', {
      session_id: agent.id,
      step: steps.get(step),
      tools: slow.map(([, tool]) => tool.name),
      top_k: config.maxGuesses,
      user_msg: unsentText.get(agent),
    });
    unsentText.delete(agent);
    return undefined;
  });

  feature.around('tools/execute', 'outer', (exec, next) => {
    const { agent } = exec;
    const step = stepOf(agent);
    // A write through any tool may change what the upstream would answer.
    const isRead =
      agent && (mayGuess(agent, catalog.targetOf(agent, exec).name) || effects.of(agent, exec).kind === 'read');
    if (step && !isRead) steps.delete(step);
    return next();
  });

  return (agent, name) => {
    const step = stepOf(agent);
    return agent && step && mayGuess(agent, name) ? steps.get(step) : undefined;
  };
}
