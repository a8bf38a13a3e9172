/** Collects figures in memory and adds them to the ledger seldom, since a write costs more than a local step. */
import { combine, type Figures, ledgerWriter } from '../../../state/ledger.ts';
import { type Feature, warn } from '../../runtime/feature.ts';

/** A process that is killed in a long turn loses at most about this much. */
const SAVE_EVERY_MS = 60_000;

export function installRecorder(feature: Feature): (figures: Partial<Figures>) => void {
  const addToLedger = ledgerWriter((line) => warn(feature.ctx, line));
  let unsaved: Partial<Figures>[] = [];
  let timer: NodeJS.Timeout | undefined;

  const save = () => {
    clearTimeout(timer);
    timer = undefined;
    if (!unsaved.length) return;
    const figures = combine(unsaved);
    unsaved = addToLedger(figures, new Date()) ? [] : [figures];
  };

  // The turn's answer is delivered first. A headless run may exit before then, with or without unloading us.
  feature.onSession(['turn/end'], () => void setImmediate(save));
  process.on('exit', save);
  feature.onStop(() => {
    process.off('exit', save);
    save();
  });

  return (figures) => {
    unsaved.push(figures);
    timer ??= setTimeout(save, SAVE_EVERY_MS).unref();
  };
}
