/**
 * The features for the question "Is exactly this call made in this step?" Values that are each likely can still make an
 * unlikely call, because it has been made before or because they come from different records.
 */
import type { Tool } from './catalog.ts';
import type { Draft } from './drafts.ts';
import { mix } from './hash.ts';
import { bucket, Example, logOdds } from './logistic.ts';
import type { Session, Value } from './session.ts';

/** The likelihood set aside for arguments that no draft has. */
const UNDRAFTED_LIKELIHOOD = 0.1;
const MAX_PAIRED_VALUES = 4;

export function describeCall(
  session: Session,
  tool: Tool,
  toolProbability: number,
  drafts: Draft[],
  rank: number,
): Example {
  const { options, likelihood, key, record } = drafts[rank] as Draft;
  const share = likelihood / drafts.reduce((sum, draft) => sum + draft.likelihood, UNDRAFTED_LIKELIHOOD);
  const repeated = session.calls.findLast((call) => call.key === key);
  const example = new Example('call', tool.id);
  example.prior = logOdds(toolProbability * share) - (repeated ? 2.5 : 0);
  example.shared('bias', 0, 0.5);
  example.shared('tool', 0, Math.log(toolProbability + 1e-6) / 6);
  example.shared('likelihood', 0, Math.log(likelihood + 1e-4) / 6);
  example.shared('rank', bucket(rank), 0.5);
  if (repeated) example.shared('repeat', repeated.turn === session.turn);
  if (record) example.shared('copied', record.moment.origin === 'result');

  // Sorted by id, so that what was learned about a pair still holds if the schema reorders its parameters.
  const filled = options
    .flatMap(({ parameter, value }) => (value ? { id: parameter.id, value } : []))
    .sort((a, b) => a.id - b.id)
    .slice(0, MAX_PAIRED_VALUES);
  for (const [index, first] of filled.entries()) {
    for (const second of filled.slice(index + 1))
      addPairing(example, mix(first.id, second.id), first.value, second.value);
  }
  return example;
}

/** Adds how close the two values stood when they were seen: in one object, in one message or result, or apart. */
function addPairing(example: Example, pair: number, first: Value, second: Value): void {
  let closeness = 0;
  for (const a of first.places) {
    for (const b of second.places) {
      if (a.moment !== b.moment) continue;
      closeness = Math.max(closeness, a.labels === b.labels ? 2 : 1);
      if (a.source === b.source) example.own('distance', mix(pair, Math.max(-2, Math.min(2, b.position - a.position))));
    }
  }
  example.shared('closeness', first === second ? -1 : closeness, 0.6);
}
