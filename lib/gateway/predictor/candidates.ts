/** Picks the values of a session that could fill a parameter, by counts of what has filled it before. */
import type { Parameter } from './catalog.ts';
import { hashText, mix } from './hash.ts';
import { addCount, countOf, type Model } from './model.ts';
import type { Session, Value } from './session.ts';
import { shapeOf } from './words.ts';

const MAX_CANDIDATES = 64;
const LEAST_FIT = 0.02;
const SHAPE = hashText('shape');
const ID = hashText('id');

/** Each fit runs from 0 to 1. */
export interface Candidate {
  value: Value;
  /** About the share of the parameter's past values that looked like this one. */
  shapeFit: number;
  /** About the share that came from where this one did. A matching name counts as one example. */
  sourceFit: number;
  /** How much of the parameter's name is in the value's. */
  nameFit: number;
}

/** The best fitting and most recent values, and always those in `include`. */
export function candidatesFor(
  model: Model,
  session: Session,
  parameter: Parameter,
  include?: Set<unknown>,
): Candidate[] {
  const { id, nameId } = parameter;
  const examples = countOf(model, id) + 1;
  const ranked: (Candidate & { rank: number })[] = [];
  for (const value of session.values.values()) {
    const { shape, moment } = value.places[0];
    // A shape that any parameter of this name has had, in any tool, counts as half an example.
    const shapeCount = countOf(model, shapeKey(nameId, shape)) && countOf(model, shapeKey(id, shape)) + 0.5;
    let sourceCount = 0;
    let nameFit = 0;
    for (const { source, name } of value.places) {
      sourceCount = Math.max(sourceCount, countOf(model, mix(id, source)));
      nameFit = Math.max(nameFit, nameFitOf(parameter, name));
    }
    const fit = (shapeCount + sourceCount + Number(nameFit > 0.5)) / examples;
    const isIncluded = include?.has(value.text);
    if (fit <= LEAST_FIT && !isIncluded) continue;
    ranked.push({
      value,
      shapeFit: Math.min(1, shapeCount / examples),
      sourceFit: Math.min(1, (sourceCount + nameFit) / examples),
      nameFit,
      rank: isIncluded ? Number.MAX_VALUE : fit / (4 + session.step - moment.step),
    });
  }
  return ranked.sort((a, b) => b.rank - a.rank).slice(0, MAX_CANDIDATES);
}

/** Counts the shape and the sources of a value that a parameter was given. */
export function countValue(model: Model, session: Session, { id, nameId }: Parameter, text: string): void {
  const places = session.values.get(text)?.places ?? [];
  addCount(model, id);
  for (const owner of [id, nameId]) addCount(model, shapeKey(owner, shapeOf(text)));
  for (const { source } of places) addCount(model, mix(id, source));
}

/** Whether a value from this source has ever filled the parameter. */
export function hasFilled(model: Model, { id }: Parameter, source: number): boolean {
  return countOf(model, mix(id, source)) > 0;
}

function shapeKey(owner: number, shape: number): number {
  return mix(owner ^ SHAPE, shape);
}

/** The word `id` counts for less, so that a field called `issues` fits `issue_id` better than one called `id` does. */
function nameFitOf({ words }: Parameter, name: number[]): number {
  let found = 0;
  let total = 0;
  for (const word of words) {
    const weight = word === ID ? 0.4 : 1;
    total += weight;
    if (name.includes(word)) found += weight;
  }
  return found && found / total;
}
