/** Records what the other features say that they did, and which turns a repair brought to a normal end. */
import type { Rule } from '../../../rules/repairs/labels.ts';
import type { Figures } from '../../../state/ledger.ts';
import type { Agent } from '../../host/types.ts';
import type { Feature } from '../../runtime/feature.ts';
import type { Tallies } from '../../runtime/tally.ts';
import type { Reading } from './reading.ts';

/** The faults at which stock dsh ends the turn or hangs. After the others it goes on, perhaps with an error. */
const TURN_ENDERS: readonly string[] = [
  'retry',
  'blank',
  'missing-end',
  'silence',
  'loop',
  'nameless-call',
  'leaked-call',
  'resend',
  'announcement',
  'token-limit',
] satisfies Rule[];

export function recordDeeds(
  feature: Feature,
  tallies: Tallies,
  readings: ReadonlyMap<Agent, Reading>,
  record: (figures: Partial<Figures>) => void,
): void {
  const turns = new WeakMap<Agent, { rules: Set<string>; gaveUp: boolean }>();

  tallies.onDeed(
    feature.guard((agent, deed) => {
      const reading = readings.get(agent);
      if (deed.kind === 'connection') {
        if (reading) reading.connectionSavedMs += deed.savedMs;
      } else if (deed.kind === 'guess') {
        if (deed.hit) reading?.guessed.push(deed.tool);
        record({ tools: [[deed.tool, deed.hit ? { hits: 1 } : { wasted: 1 }]] });
      } else {
        const turn = turns.get(agent) ?? { rules: new Set(), gaveUp: false };
        turns.set(agent, turn);
        if (deed.kind === 'gave-up') turn.gaveUp = true;
        else if (TURN_ENDERS.includes(deed.rule)) turn.rules.add(deed.rule);
        record({ repairs: [[deed.rule, deed.kind === 'repair' ? { times: 1 } : { gaveUp: 1 }]] });
      }
    }),
  );

  feature.onSession(['turn/end'], (agent, data) => {
    const turn = turns.get(agent);
    turns.delete(agent);
    const isCompleted = (data as { reason?: { kind: string } }).reason?.kind === 'completed';
    const rescuedBy = turn && isCompleted && !turn.gaveUp ? [...turn.rules] : [];
    record({
      totals: { turns: 1, rescuedTurns: Math.min(1, rescuedBy.length) },
      repairs: rescuedBy.map((rule) => [rule, { rescuedTurns: 1 }]),
    });
  });
}
