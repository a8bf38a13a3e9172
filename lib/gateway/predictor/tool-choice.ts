/**
 * The features for the question "Is this tool called in this step?" It is asked from the context alone to pick the tools
 * that are worth drafting calls for, and then again with those drafts.
 */
import type { Tool } from './catalog.ts';
import type { Draft } from './drafts.ts';
import { mix } from './hash.ts';
import { bucket, Example, logOdds } from './logistic.ts';
import type { Session } from './session.ts';

export function describeContext(session: Session, tool: Tool, markovPrior: number): Example {
  const example = new Example('context', tool.id);
  example.prior = 0.7 * logOdds(markovPrior);
  addContext(example, session, tool);
  return example;
}

/** A tool is likelier when there is a good call of it that has not been made, above all one with a new value. */
export function describeReadiness(session: Session, tool: Tool, inContext: number, drafts: Draft[]): Example {
  const last = session.calls.findLast((call) => call.tool.id === tool.id);
  const best = drafts.find(({ key }) => !session.calls.some((call) => call.key === key));
  const readiness = best ? best.likelihood ** (1 / Math.max(1, tool.parameters.length)) : 0;
  const logReadiness = Math.log(readiness + 0.02) + 0.7;
  const newestValueStep = Math.max(-1, ...(best?.options.map(({ value }) => value?.usableSince ?? -1) ?? []));
  const age = newestValueStep < 0 ? -1 : bucket(session.step - newestValueStep);
  const wasJustCalled = last?.step === session.step - 1;
  const isWorkingThroughList = best !== undefined && wasJustCalled && session.message.step < session.step;

  const example = new Example('readiness', tool.id, 0.7);
  example.prior =
    0.5 * logOdds(inContext) + 0.7 * logReadiness + (age === 0 ? readiness : 0) + Number(isWorkingThroughList);
  example.shared('context', 0, logOdds(inContext) / 3);
  example.shared('readiness', 0, logReadiness / 2);
  example.shared('age', age, 1.5 * readiness);
  example.shared('more to do', last ? Number(wasJustCalled) : -1, 1.5 * readiness);
  addContext(example, session, tool);
  return example;
}

function addContext(example: Example, session: Session, tool: Tool): void {
  const { message, calls } = session;
  const ownCalls = calls.filter((call) => call.tool.id === tool.id);
  const last = ownCalls.at(-1);
  const followsUserMessage = message.step === session.step;
  example.shared('bias');
  example.shared('calls', mix(bucket(ownCalls.length), Number(followsUserMessage)));
  if (last)
    example.shared('last outcome', mix(Number(last.isError || last.isEmpty), Number(last.turn === session.turn)));
  const strength = (followsUserMessage ? 2 : 1) / Math.sqrt(message.words.length);
  for (const word of message.words) example.own('word', word, strength);
}
