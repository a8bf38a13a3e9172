/** What the gate kept out of a step's request, and what it cost in tokens and time. Tokens are estimated from length. */
import { GATE_TOOL, parseArguments } from '../../../rules/calls.ts';
import { sum } from '../../../rules/numbers.ts';
import type { Counts, Total } from '../../../state/ledger.ts';
import { textOf } from '../../host/messages.ts';
import type { Agent, ModelRequest, ToolSchema } from '../../host/types.ts';
import type { Feature } from '../../runtime/feature.ts';
import type { Shared } from '../../runtime/shared.ts';
import type { Attempt, Reading } from './reading.ts';

const CHARACTERS_PER_TOKEN = 4;
/** The tags that a model writes around a call. */
const MARKUP_TOKENS = 21;

const tokensOf = (value: unknown) => (JSON.stringify(value) ?? '').length / CHARACTERS_PER_TOKEN;

export function promptTokensOf({ usage }: Attempt): number {
  return (usage?.inputTokens ?? 0) + (usage?.cacheReadTokens ?? 0);
}

/** Returns the function that gives the balance of a step. `stepMs` leaves out its calls, which may wait for the user. */
export function installGateBalance(feature: Feature, { catalog, stepOf }: Shared) {
  const sizes = new WeakMap<readonly ToolSchema[], { all: number; byName: Map<string, number> }>();
  /** The gate's calls and answers stay in the history, so each later request pays for them again. */
  const inHistory = new WeakMap<Agent, number>();
  const addToHistory = (agent: Agent, tokens: number) => inHistory.set(agent, (inHistory.get(agent) ?? 0) + tokens);

  feature.on('tools/result', ({ agent, name, callId }, { content }) => {
    if (!agent || name !== GATE_TOOL || stepOf(agent)?.runs.some((run) => run.callId === callId)) return;
    addToHistory(agent, textOf(content).length / CHARACTERS_PER_TOKEN);
  });

  // This sees a response before the gate wraps direct calls in `tool_gate`, which costs the model nothing.
  const gateCalls = new WeakMap<ModelRequest, string[]>();
  feature.watchResponses('inner', (_agent, request) => {
    if (!request.tools?.some(({ name }) => name === GATE_TOOL)) return undefined;
    const written: string[] = [];
    gateCalls.set(request, written);
    return {
      chunk(chunk) {
        if (chunk.type === 'block-end' && chunk.block.name === GATE_TOOL) written.push(chunk.block.arguments ?? '');
        return undefined;
      },
    };
  });

  const keptOut = (agent: Agent, shown: readonly ToolSchema[]): number => {
    const tools = catalog.tools(agent);
    const byName = sizes.get(tools)?.byName ?? new Map(tools.map((tool) => [tool.name, tokensOf(tool)]));
    const all = sizes.get(tools)?.all ?? sum([...byName.values()]);
    sizes.set(tools, { all, byName });
    return all - sum(shown.map(({ name }) => byName.get(name) ?? 0));
  };

  /** What the model wrote beyond the call that it would have made under stock dsh. */
  const extraTokens = (agent: Agent, json: string): number => {
    const call = { name: GATE_TOOL, arguments: parseArguments(json) };
    const target = catalog.targetOf(agent, call);
    if (target.name === GATE_TOOL) return MARKUP_TOKENS + json.length / CHARACTERS_PER_TOKEN;
    return tokensOf([call.name, call.arguments]) - tokensOf([target.name, target.arguments]);
  };

  return (agent: Agent, { attempt, step }: Reading, stepMs: number): Counts<Total> => {
    const shown = attempt?.request.tools ?? [];
    const gateTool = shown.find(({ name }) => name === GATE_TOOL);
    if (!attempt || !gateTool) return {};
    const { calls, usage, firstTokenAt = 0, endedAt = firstTokenAt } = attempt;
    const extra = sum(gateCalls.get(attempt.request)?.map((json) => extraTokens(agent, json)) ?? []);
    const carried = inHistory.get(agent) ?? 0;
    addToHistory(agent, extra);
    // Stock would not have made a step that only asked the gate, or only got the schema of a parked tool from it.
    const isForGate = ({ name = '' }) =>
      name === GATE_TOOL || (!shown.some((tool) => tool.name === name) && !!catalog.definition(agent, name));
    if (calls.length && !step.runs.length && calls.every(isForGate)) {
      return { findSteps: 1, findMs: stepMs, gateTokens: promptTokensOf(attempt) + (usage?.outputTokens ?? 0) };
    }
    const allWritten = usage?.outputTokens || MARKUP_TOKENS * calls.length + tokensOf(calls);
    return {
      keptOutTokens: keptOut(agent, shown),
      gateTokens: tokensOf(gateTool) + carried + extra,
      longerCallsMs: (endedAt - firstTokenAt) * Math.min(1, extra / allWritten),
    };
  };
}
