/** Counts how often each tool followed each event, which is where a tool's probability starts. It knows nothing of arguments. */
import { hashText, mix } from './hash.ts';
import { addCount, countOf, type Model } from './model.ts';

const TRANSITION = hashText('transition');

/** Smoothed toward how often the tool is called at all. */
export function markovProbability(model: Model, event: number, toolId: number, calls: number): number {
  const context = mix(TRANSITION, event);
  const overall = Math.min(1, calls / (model.steps + 1));
  return Math.min(1, (countOf(model, mix(context, toolId)) + overall) / (countOf(model, context) + 1));
}

export function countTransitions(model: Model, event: number, toolIds: Iterable<number>): void {
  const context = mix(TRANSITION, event);
  addCount(model, context);
  for (const toolId of toolIds) addCount(model, mix(context, toolId));
}
