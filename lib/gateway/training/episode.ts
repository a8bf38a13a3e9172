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

/** Replays episodes as the plugin would drive them. History does not say what may be guessed, so everything may. */
export class Replayer {
  readonly #predictor: Predictor;
  readonly #tools = new Map<string, ToolDefinition>();

  constructor(predictor: Predictor) {
    this.#predictor = predictor;
  }

  replay({ tools, steps }: Episode): void {
    const predictor = this.#predictor;
    const declared = new Map(tools.map((tool) => [tool.name, tool.parameters]));
    for (const { name, isError } of steps.flatMap(({ calls }) => calls)) {
      // Only tools that get called matter, and a catalog may have thousands that do not.
      if (isError && !declared.has(name)) continue;
      const parameters = declared.get(name) ?? this.#tools.get(name)?.parameters;
      this.#tools.set(name, { name, parameters, prefetch: true });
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
