/** How the live tools differed from the learned ones when prefetch last looked. The plugin writes it for `doctor`. */

import { isRecord, isTextList } from '../rules/values.ts';
import { type Format, readState, statePath } from './files.ts';

export interface Drift {
  missing: string[];
  changed: string[];
}

export const DRIFT_FORMAT: Format<Drift> = {
  version: 1,
  isValid: (data): data is Drift => isRecord(data) && isTextList(data.missing) && isTextList(data.changed),
};

export const driftPath = () => statePath('drift.json');

export function readDrift(report: (line: string) => void): Drift | undefined {
  return readState(driftPath(), DRIFT_FORMAT, report);
}
