/** A recorded session in the one form that training reads, and its replay through a predictor. */
import type { ToolDefinition } from '../predictor/catalog.ts';
import { DEFAULT_GUESSES, type Predictor, type ToolCall } from '../predictor/predictor.ts';

const SESSION_ID = 'replay';

export interface Step {
  /** What the user wrote since the step before. */
  userMessage?: string;
  calls: ToolCall[];
  /** Copied from the session that this one was forked from: context, but not to be learned or scored again. */
  isInherited?: boolean;
}

export interface Episode {
  /** The tools as they were declared to the model, if that was recorded. */
  tools: ToolDefinition[];
  steps: Step[];
}

export function hasOwnCalls({ steps }: Episode): boolean {
  return steps.some(({ calls, isInherited }) => calls.length > 0 && !isInherited);
}

/** Replays episodes as the plugin would drive them. */
export class Replayer {
  readonly #predictor: Predictor;
  readonly #tools = new Map<string, ToolDefinition>();
  readonly #mayGuess: (tool: string) => boolean;

  constructor(predictor: Predictor, mayGuess: (tool: string) => boolean) {
    this.#mayGuess = mayGuess;
    this.#predictor = predictor;
  }

  replay({ tools, steps }: Episode): void {
    const predictor = this.#predictor;
    const declared = new Map(tools.map((tool) => [tool.name, tool.parameters]));
    // Only tools that get called are registered, since a catalog may have thousands that are not.
    for (const { name, isError } of steps.flatMap(({ calls }) => calls)) {
      // A call that failed does not show that its tool exists.
      if (isError && !declared.has(name)) continue;
      const parameters = declared.get(name) ?? this.#tools.get(name)?.parameters;
      this.#tools.set(name, { name, parameters, prefetch: this.#mayGuess(name) });
    }
    predictor.catalog.replace([...this.#tools.values()]);
    for (const { userMessage, calls, isInherited } of steps) {
      if (isInherited) {
        predictor.recall(SESSION_ID, userMessage, calls);
        continue;
      }
      predictor.predict(SESSION_ID, userMessage, DEFAULT_GUESSES);
      for (const call of calls) predictor.observe(SESSION_ID, call);
    }
    predictor.endSession(SESSION_ID);
  }
}

/** Messages that arrive before one step count as one. */
export function joinMessages(earlier: string | undefined, later: string): string {
  return earlier ? `${earlier}\n${later}` : later;
}
