/**
 * Online Bayesian logistic regression over hashed features. Each weight has its own uncertainty,
 * so a new feature learns from its first example while a settled one hardly moves.
 */
import { hashText, mix } from './hash.ts';
import { cellOf, type Model } from './model.ts';

const PRIOR_PRECISION = 3;
/** Keeps every weight able to follow a change of habits. */
const MAX_EVIDENCE = 200;

const nameHashes = new Map<string, number>();

/** The features of one yes-or-no question. */
export class Example {
  readonly keys: number[] = [];
  readonly values: number[] = [];
  /** The log-odds before any learning. */
  prior: number;
  readonly #question: number;
  readonly #subject: number;

  /** `subject` is the tool or parameter that the question is about. */
  constructor(question: string, subject: number, prior = 0) {
    this.#question = hashName(question);
    this.#subject = mix(this.#question, subject);
    this.prior = prior;
  }

  /** A feature whose weight belongs to this subject alone. */
  own(name: string, detail: number | boolean = 0, value = 1): void {
    this.#add(this.#subject, name, detail, value);
  }

  /** A feature that also has a weight common to all subjects, from which a new one starts. */
  shared(name: string, detail: number | boolean = 0, value = 1): void {
    this.#add(this.#question, name, detail, value);
    this.own(name, detail, value);
  }

  #add(scope: number, name: string, detail: number | boolean, value: number): void {
    if (!value) return;
    this.keys.push(mix(scope ^ hashName(name), Number(detail)));
    this.values.push(value);
  }
}

export function probabilityOf(model: Model, example: Example): number {
  const { mean, variance } = beliefAbout(model, example);
  return sigmoid(mean / Math.sqrt(1 + (Math.PI / 8) * variance));
}

export function learn(model: Model, example: Example, outcome: boolean): void {
  const { mean, variance } = beliefAbout(model, example);
  const damping = 1 / Math.sqrt(1 + (Math.PI / 8) * variance);
  const probability = sigmoid(mean * damping);
  const gradient = (Number(outcome) - probability) * damping;
  const curvature = probability * (1 - probability) * damping ** 2;
  for (const [index, key] of example.keys.entries()) {
    const cell = cellOf(model, key);
    const value = example.values[index] as number;
    model.weights[cell] = (model.weights[cell] as number) + varianceOf(model, cell) * value * gradient;
    model.evidence[cell] = (model.evidence[cell] as number) + curvature * value ** 2 * 1;
  }
}

export function logOdds(probability: number): number {
  const bounded = Math.min(0.999, Math.max(0.0001, probability));
  return Math.log(bounded / (1 - bounded));
}

/** 0, 1, 2, then 3 for 3 to 4, 4 for 5 to 8, and 5 for more. */
export function bucket(count: number): number {
  return count < 3 ? count : Math.min(5, 1 + Math.ceil(Math.log2(count)));
}

function beliefAbout(model: Model, { keys, values, prior }: Example) {
  let mean = prior;
  let variance = 0;
  for (let index = 0; index < keys.length; index++) {
    const cell = cellOf(model, keys[index] as number);
    const value = values[index] as number;
    mean += (model.weights[cell] as number) * value;
    variance += varianceOf(model, cell) * value * value;
  }
  return { mean, variance };
}

function varianceOf(model: Model, cell: number): number {
  return 1 / (PRIOR_PRECISION + Math.min(MAX_EVIDENCE, model.evidence[cell] as number));
}

function sigmoid(score: number): number {
  return 1 / (1 + Math.exp(-score));
}

function hashName(name: string): number {
  let hash = nameHashes.get(name);
  if (hash === undefined) {
    hash = hashText(name);
    nameHashes.set(name, hash);
  }
  return hash;
}
