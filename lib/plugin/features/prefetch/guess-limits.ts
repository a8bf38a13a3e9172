/** Whether a tool is worth guessing: measured slow, and not on a run of misses or failures. */

import { isRecord } from '../../../rules/values.ts';
import { statePath } from '../../../state/files.ts';
import { optionalFiles } from '../../../state/optional-files.ts';

const MISSES_BEFORE_REST = 12;
/** A guess that fails counts as this many misses. */
const FAILURE_WEIGHT = 4;
const FIRST_REST_STEPS = 20;
const MAX_REST_STEPS = 320;

export type Latencies = ReturnType<typeof createLatencies>;

/** Latencies are stored, since a headless dsh starts anew for every task. */
export function createLatencies(minLatencyMs: number, report: (line: string) => void) {
  const files = optionalFiles(report, {
    version: 1,
    isValid: (data): data is Record<string, number> => isRecord(data) && Object.values(data).every(Number.isFinite),
  });
  const path = statePath('latency.json');
  let known: Map<string, number> | undefined;
  const changed = new Set<string>();
  const latencies = () => {
    known ??= new Map(Object.entries(files.read(path) ?? {}));
    return known;
  };
  const isSlow = (name: string) => (latencies().get(name) ?? -1) >= minLatencyMs;
  return {
    isSlow,
    /** Returns whether that changed the answer of `isSlow`. */
    record(name: string, ms: number): boolean {
      const wasSlow = isSlow(name);
      latencies().set(name, 0.7 * (latencies().get(name) ?? ms) + 0.3 * ms);
      if (wasSlow === isSlow(name)) return false;
      changed.add(name);
      return true;
    },
    save() {
      if (!changed.size) return;
      const updates = [...changed].map((name) => [name, Math.ceil(latencies().get(name) ?? 0)]);
      changed.clear();
      files.update(path, (stored) => ({ ...stored, ...Object.fromEntries(updates) }));
    },
  };
}

/** A tool rests, which means that it is not guessed, after a run of misses. Time is counted in model steps. */
export function createRests() {
  const records = new Map<string, { strikes: number; restSteps: number; restsUntil: number }>();
  let now = 0;
  const isResting = (name: string) => (records.get(name)?.restsUntil ?? 0) > now;
  return {
    isResting,
    resting: () => [...records.keys()].filter(isResting),
    nextStep: () => void now++,
    hit: (name: string) => void records.delete(name),
    miss(name: string, failed: boolean) {
      const record = records.get(name) ?? { strikes: 0, restSteps: FIRST_REST_STEPS, restsUntil: 0 };
      records.set(name, record);
      record.strikes += failed ? FAILURE_WEIGHT : 1;
      if (record.strikes < MISSES_BEFORE_REST) return;
      const restSteps = Math.min(2 * record.restSteps, MAX_REST_STEPS);
      records.set(name, { strikes: MISSES_BEFORE_REST / 2, restSteps, restsUntil: now + record.restSteps });
    },
  };
}
