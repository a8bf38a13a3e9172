/**
 * Online logistic regression over hashed features, with a Gaussian belief about each weight:
 * a new feature learns from its first example, while a settled one hardly moves.
 */
import { hashText, mix } from './hash.ts';
import { cellOf, type Model } from './model.ts';

/** The lower this is, the further a weight moves on its first example. */
const PRIOR_PRECISION = 4;
/** Keeps every weight able to follow a change of habits. */
const MAX_EVIDENCE = 200;

const nameHashes = new Map<string, number>();

/** The features of one yes-or-no question. A feature is a name, a detail that picks its weight, and a strength. */
export class Example {
  readonly keys: number[] = [];
  readonly strengths: number[] = [];
  /** The log-odds before any learning. */
  prior = 0;
  readonly #question: number;
  readonly #subject: number;
  readonly #sharing: number;

  /** `subject` is the tool or parameter asked about; `sharing` scales what it has in common with the others. */
  constructor(question: string, subject: number, sharing = 1) {
    this.#question = hashName(question);
    this.#subject = mix(this.#question, subject);
    this.#sharing = sharing;
  }

  /** A feature whose weight belongs to this subject alone. */
  own(name: string, detail: number | boolean = 0, strength = 1): void {
    if (strength) this.#add(this.#subject ^ hashName(name), detail, strength);
  }

  /** A feature that also has a weight common to all subjects, from which a new one starts. */
  shared(name: string, detail: number | boolean = 0, strength = 1): void {
    if (!strength) return;
    const feature = hashName(name);
    this.#add(this.#subject ^ feature, detail, strength);
    this.#add(this.#question ^ feature, detail, strength * this.#sharing);
  }

  #add(feature: number, detail: number | boolean, strength: number): void {
    this.keys.push(mix(feature, Number(detail)));
    this.strengths.push(strength);
  }
}

export function probabilityOf(model: Model, { keys, strengths, prior }: Example): number {
  let sum = prior;
  for (let index = 0; index < keys.length; index++) {
    sum += (model.weights[cellOf(model, keys[index] as number)] as number) * (strengths[index] as number);
  }
  return 1 / (1 + Math.exp(-sum));
}

export function learn(model: Model, example: Example, outcome: boolean): void {
  const probability = probabilityOf(model, example);
  const gradient = Number(outcome) - probability;
  const curvature = probability * (1 - probability);
  example.keys.forEach((key, index) => {
    const cell = cellOf(model, key);
    const strength = example.strengths[index] as number;
    model.weights[cell] = (model.weights[cell] as number) + varianceOf(model, cell) * strength * gradient;
    model.evidence[cell] = (model.evidence[cell] as number) + curvature * strength ** 2;
  });
}

export function logOdds(probability: number): number {
  const bounded = Math.min(0.999, Math.max(0.0001, probability));
  return Math.log(bounded / (1 - bounded));
}

/** 0, 1, 2, then 3 for 3 to 4, 4 for 5 to 8, and 5 for more. */
export function bucket(count: number): number {
  return count < 3 ? count : Math.min(5, 1 + Math.ceil(Math.log2(count)));
}

function varianceOf(model: Model, cell: number): number {
  return 1 / (PRIOR_PRECISION + Math.min(MAX_EVIDENCE, model.evidence[cell] as number));
}

function hashName(name: string): number {
  let hash = nameHashes.get(name);
  if (hash === undefined) {
    hash = hashText(name);
    nameHashes.set(name, hash);
  }
  return hash;
}
