/** One step's forecast, and the lesson drawn from it once the step's real calls are known. */
import { describeCall, draftCalls } from './call-choice.ts';
import type { Catalog, Tool } from './catalog.ts';
import { type Example, learn, probabilityOf } from './logistic.ts';
import { countTransitions, markovProbability } from './markov.ts';
import { type Model, noteToolCall } from './model.ts';
import type { Call, Session } from './session.ts';
import { describeTool } from './tool-choice.ts';
import { learnValues, optionsFor } from './value-choice.ts';

/** Only the tools likeliest to follow the last event are weighed, so the size of the catalog costs nothing. */
const MAX_TOOLS = 24;
const NEGLIGIBLE = 0.002;
const NOTABLE = 0.1;

export interface ToolForecast {
  tool: Tool;
  baseline: number;
  example: Example;
  calls: CallForecast[];
}

export interface CallForecast {
  args: Record<string, unknown>;
  key: number;
  probability: number;
  example: Example;
}

/** It covers tools that may not be guessed too, so that learning never depends on what was allowed. */
export function forecastStep(model: Model, catalog: Catalog, session: Session): ToolForecast[] {
  const shortlist = [...model.tools].flatMap(([name, { calls }]) => {
    const tool = catalog.get(name);
    return tool ? { tool, baseline: markovProbability(model, session.events[0], tool.id, calls) } : [];
  });
  return shortlist
    .sort((a, b) => b.baseline - a.baseline)
    .slice(0, MAX_TOOLS)
    .map(({ tool, baseline }) => forecastTool(model, session, tool, baseline));
}

/** Call it before the session takes in the step's calls. */
export function learnStep(
  model: Model,
  catalog: Catalog,
  session: Session,
  forecast: ToolForecast[],
  calls: Call[],
): void {
  const called = new Map(calls.map(({ tool }) => [tool.id, tool]));
  for (const { tool, example, calls: expected } of forecast) {
    learn(model, example, called.has(tool.id));
    for (const { key, probability, example } of expected) {
      const wasMade = calls.some((call) => call.key === key);
      learn(model, example, wasMade);
      if (!wasMade && probability > NOTABLE) session.noteMiss(key);
    }
  }
  for (const tool of called.values()) {
    learnValues(
      model,
      session,
      tool,
      calls.filter((call) => call.tool.id === tool.id),
    );
  }
  countTransitions(model, session.events[0], called.keys());
  model.steps++;
  for (const { tool } of calls) noteToolCall(model, tool.name, catalog.schemaOf(tool.name));
}

function forecastTool(model: Model, session: Session, tool: Tool, baseline: number): ToolForecast {
  const drafts = draftCalls(
    tool,
    tool.parameters.map((parameter) => optionsFor(model, session, tool, parameter)),
  );
  const best = drafts[0];
  const readiness = best ? best.likelihood ** (1 / Math.max(1, tool.parameters.length)) : 0;
  const example = describeTool(
    session,
    tool,
    baseline,
    readiness,
    !session.calls.some((call) => call.key === best?.key),
  );
  const toolProbability = probabilityOf(model, example);
  const calls = drafts.flatMap(({ args, key, likelihood }, rank) => {
    if (toolProbability * likelihood < NEGLIGIBLE * 0.1) return [];
    const example = describeCall(session, tool, toolProbability, drafts, rank);
    return { args, key, example, probability: probabilityOf(model, example) };
  });
  return { tool, baseline, example, calls };
}
