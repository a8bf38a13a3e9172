/** All that is learned: fixed-size tables indexed by salted hashes, and the names of the tools seen. */
import { randomInt } from 'node:crypto';
import { mix } from './hash.ts';

export const TABLE_SIZE = 2 ** 18;
const MAX_KNOWN_TOOLS = 2000;

export interface KnownTool {
  calls: number;
  /** The model's step count at the tool's last call. */
  lastStep: number;
  /** A hash of the tool's parameter schema at that call, if one was declared. */
  schema?: number;
}

export interface Model {
  salt: number;
  steps: number;
  tools: Map<string, KnownTool>;
  weights: Float32Array;
  /** How much each weight has been pinned down by examples; 0 for one never trained. */
  evidence: Float32Array;
  counts: Float32Array;
}

export function emptyModel(salt = randomInt(2 ** 31)): Model {
  const table = () => new Float32Array(TABLE_SIZE);
  return { salt, steps: 0, tools: new Map(), weights: table(), evidence: table(), counts: table() };
}

export function cellOf(model: Model, key: number): number {
  return mix(key, model.salt) & (TABLE_SIZE - 1);
}

export function countOf(model: Model, key: number): number {
  return model.counts[cellOf(model, key)] as number;
}

export function addCount(model: Model, key: number): void {
  model.counts[cellOf(model, key)] = countOf(model, key) + 1;
}

export function noteToolCall(model: Model, name: string, schema: number | undefined): void {
  model.tools.set(name, { calls: (model.tools.get(name)?.calls ?? 0) + 1, lastStep: model.steps, schema });
  forgetStalestTools(model);
}

/** Adds to `mine` what `theirs` has learned since the two parted at `base`. */
export function mergeInto(mine: Model, theirs: Model, base: Model): void {
  for (let cell = 0; cell < TABLE_SIZE; cell++) {
    const gained = (model: Model, table: 'evidence' | 'counts') =>
      Math.max(0, (model[table][cell] as number) - (base[table][cell] as number));
    const theirMove = (theirs.weights[cell] as number) - (base.weights[cell] as number);
    const myMove = (mine.weights[cell] as number) - (base.weights[cell] as number);
    // Two processes that learned the same lesson must not count it twice, so moves are averaged by their evidence.
    if (theirMove) {
      const theirShare = myMove ? gained(theirs, 'evidence') + 1e-6 : 1;
      const myShare = myMove ? gained(mine, 'evidence') + 1e-6 : 0;
      const move = (theirMove * theirShare + myMove * myShare) / (theirShare + myShare);
      mine.weights[cell] = (base.weights[cell] as number) + move;
      mine.evidence[cell] = (mine.evidence[cell] as number) + gained(theirs, 'evidence');
    }
    mine.counts[cell] = (mine.counts[cell] as number) + gained(theirs, 'counts');
  }
  mine.steps += Math.max(0, theirs.steps - base.steps);
  for (const [name, tool] of theirs.tools) {
    const newCalls = tool.calls - (base.tools.get(name)?.calls ?? 0);
    if (newCalls > 0) mine.tools.set(name, { ...tool, calls: (mine.tools.get(name)?.calls ?? 0) + newCalls });
  }
  forgetStalestTools(mine);
}

function forgetStalestTools({ tools }: Model): void {
  if (tools.size <= MAX_KNOWN_TOOLS) return;
  const newestFirst = [...tools].sort(([, a], [, b]) => b.lastStep - a.lastStep);
  for (const [name] of newestFirst.slice(MAX_KNOWN_TOOLS)) tools.delete(name);
}
