/** Forecasts one step's calls, and trains the model on that forecast once the real calls are known. */
import { describeCall } from './call-choice.ts';
import type { Catalog, Tool } from './catalog.ts';
import { draftCalls } from './drafts.ts';
import { type Example, learn, probabilityOf } from './logistic.ts';
import { countTransitions, markovProbability } from './markov.ts';
import { type Model, noteToolCall } from './model.ts';
import type { Call, Session } from './session.ts';
import { describeContext, describeReadiness } from './tool-choice.ts';
import { learnValues, optionsFor } from './value-choice.ts';

/** Only the tools likeliest to follow the last event are weighed, so the size of the catalog costs nothing. */
const MAX_TOOLS = 48;
/** Finding arguments is the costly part, and is done only for the likeliest of those. */
const MAX_DRAFTED_TOOLS = 8;
const NEGLIGIBLE_TOOL = 0.004;
const NEGLIGIBLE_CALL = 0.001;

export interface ToolForecast {
  tool: Tool;
  /** How often the tool has followed the last event. */
  markovPrior: number;
  /** The features from which the tool's probability was worked out, kept to learn from. */
  examples: Example[];
  calls: { args: Record<string, unknown>; key: number; probability: number; example: Example }[];
}

/** It covers tools that may not be guessed too, so that learning never depends on what was allowed. */
export function forecastStep(model: Model, catalog: Catalog, session: Session): ToolForecast[] {
  return shortlist(model, catalog, session)
    .map(({ tool, markovPrior }) => {
      const context = describeContext(session, tool, markovPrior);
      return { tool, markovPrior, context, inContext: probabilityOf(model, context) };
    })
    .sort((a, b) => b.inContext - a.inContext)
    .map(({ tool, markovPrior, context, inContext }, rank) => {
      const forecast: ToolForecast = { tool, markovPrior, examples: [context], calls: [] };
      if (rank < MAX_DRAFTED_TOOLS && inContext >= NEGLIGIBLE_TOOL) addCalls(forecast, model, session, inContext);
      return forecast;
    });
}

/** Call it before `session.endStep`, or the model would learn from values that it could not have known when it forecast. */
export function learnStep(
  model: Model,
  catalog: Catalog,
  session: Session,
  forecast: ToolForecast[],
  calls: Call[],
): void {
  const called = new Map(calls.map(({ tool }) => [tool.id, tool]));
  const made = new Set(calls.map(({ key }) => key));
  for (const { tool, examples, calls: expected } of forecast) {
    for (const example of examples) learn(model, example, called.has(tool.id));
    for (const { key, example } of expected) learn(model, example, made.has(key));
  }
  for (const { id, parameters } of called.values()) {
    const own = calls.filter(({ tool }) => tool.id === id);
    for (const parameter of parameters) learnValues(model, session, parameter, own);
  }
  countTransitions(model, session.lastEvent, called.keys());
  model.steps++;
  for (const { tool } of calls) noteToolCall(model, tool.name, catalog.schemaOf(tool.name));
}

function shortlist(model: Model, catalog: Catalog, session: Session): Pick<ToolForecast, 'tool' | 'markovPrior'>[] {
  const known: Pick<ToolForecast, 'tool' | 'markovPrior'>[] = [];
  for (const [name, { calls }] of model.tools) {
    const tool = catalog.get(name);
    if (tool) known.push({ tool, markovPrior: markovProbability(model, session.lastEvent, tool.id, calls) });
  }
  return known.sort((a, b) => b.markovPrior - a.markovPrior).slice(0, MAX_TOOLS);
}

function addCalls({ tool, examples, calls }: ToolForecast, model: Model, session: Session, inContext: number): void {
  const drafts = draftCalls(tool, (parameter) => optionsFor(model, session, parameter));
  if (!drafts.length) return;
  const readiness = describeReadiness(session, tool, inContext, drafts);
  const toolProbability = probabilityOf(model, readiness);
  examples.push(readiness);
  for (const [rank, { args, key, likelihood }] of drafts.entries()) {
    if (toolProbability * likelihood < NEGLIGIBLE_CALL) break;
    const example = describeCall(session, tool, toolProbability, drafts, rank);
    calls.push({ args, key, example, probability: probabilityOf(model, example) });
  }
}
