/** When dsh builds a step's table of tools, and which tools it would not let `tool_gate` reach. */
import { randomUUID } from 'node:crypto';
import type { Call } from '../../rules/calls.ts';
import type { Agent, CallInput, Context, Message, Notifications } from './types.ts';
import { allowsDirectParkedCalls } from './versions.ts';

/** What is private in dsh, or only in some versions. */
interface Registry {
  guardReason?(exec: CallInput): unknown;
  checkGuards?(exec: CallInput): unknown;
  executable?(name: string, agent: Agent): unknown;
}

/**
 * Calls `listener` just before each of the agent's tool tables is built. No event marks that moment: `step/end` also
 * comes before a turn stops, and `agent/pre-step` comes after the table. Returns the function that stops it,
 * or undefined if this agent's loop is not one that we know.
 */
export function beforeEachTable(agent: Agent, listener: () => void): (() => void) | undefined {
  const loop = agent as { preStep?: (...args: unknown[]) => unknown };
  const { preStep } = loop;
  if (typeof preStep !== 'function') return undefined;
  let isListening = true;
  const ours = (...args: unknown[]) => {
    if (isListening) listener();
    return preStep.apply(agent, args);
  };
  loop.preStep = ours;
  return () => {
    isListening = false;
    if (loop.preStep === ours) loop.preStep = preStep;
  };
}

/** Calls `listener` when the agent's current step is over, even if our plugin has been unloaded by then. */
export function afterThisStep(agent: Agent, listener: () => void): void {
  const stop = (agent.ctx as Context).on('session/event', (...[session, { type }]: Notifications['session/event']) => {
    if (session !== agent.session || (type !== 'step/end' && type !== 'turn/end')) return;
    stop();
    listener();
  });
}

/** Whether a step that `agent/pre-step` has decided on makes a request. If not, an added message would cause one. */
export function makesRequest(proposal: object, decision: { kind: string; messages?: readonly Message[] }): boolean {
  const { step, messages } = proposal as { step: number; messages: readonly Message[] };
  return decision.kind === 'enter' && (!!decision.messages?.length || (step > 1 && !messages.length));
}

/** Asks the agent's `tools.guard`s about a call without making it. True also if they cannot be asked. */
export function guardsRefuse(ctx: Context, agent: Agent, call: Call): boolean {
  const registry = ctx.tools as Registry;
  const ask = registry.checkGuards ?? registry.guardReason;
  const callId = randomUUID();
  const exec = { ...call, callId, rootCallId: callId, agent, signal: new AbortController().signal };
  try {
    return !ask || ask.call(registry, exec) !== undefined;
  } catch {
    // dsh fails a call whose guard throws.
    return true;
  }
}

/** Whether the tool was registered with `{ when }`. Newer dsh runs such a tool only if the step listed it. */
export function isConditional(ctx: Context, agent: Agent, name: string): boolean {
  // Each question walks all tools, and dsh's MCP client sets no condition.
  if (name.startsWith('mcp__') || allowsDirectParkedCalls(ctx)) return false;
  const registry = ctx.tools as Registry;
  return registry.executable ? !registry.executable(name, agent) : name === 'web_search';
}
