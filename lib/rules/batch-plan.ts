/**
 * Chooses which calls of a response to widen. The stock loop overlaps each run of consecutive parallel calls
 * and runs any other call alone, so a plan is safe when no widened call shares a run with one that it clashes with.
 */
import { clashes, type Effect } from '../../mod.ts';

export interface PlannedCall {
  effect: Effect;
  /** Stock dsh already overlaps it, and we cannot stop that. */
  parallelInStock: boolean;
}

export function planBatch<Call extends PlannedCall>(calls: readonly Call[]): Set<Call> {
  const widened = new Set<Call>();
  let run: Call[] = [];
  for (const call of calls) {
    const clashesWith = (other: Call) => clashes(call.effect, other.effect);
    if (call.parallelInStock) {
      // The latest call in its way becomes a barrier, which holds back the earlier ones too.
      const barrier = run.findLastIndex((other) => widened.has(other) && clashesWith(other));
      widened.delete(run[barrier] as Call);
      run.splice(0, barrier + 1);
      run.push(call);
    } else if (call.effect.kind === 'exclusive' || run.some(clashesWith)) run = [];
    else {
      widened.add(call);
      run.push(call);
    }
  }
  return widened;
}
