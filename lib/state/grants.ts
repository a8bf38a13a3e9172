/** The files of what the user trusted and untrusted. They hold names and hashes only. */
import type { Grant } from '../rules/grants.ts';
import { isRecord } from '../rules/values.ts';
import { type Format, readState, statePath, writeState } from './files.ts';
import { LONG_PATIENCE_MS, withLock } from './lock.ts';
import { updateState } from './update.ts';

/** A server, or one of its tools, that must not overlap on the server's word. */
export interface Untrusted {
  server: string;
  /** The name in dsh. Absent for the whole server. */
  tool?: string;
}

export interface Choices {
  grants: Grant[];
  untrusted: Untrusted[];
}

type Report = (line: string) => void;

const listFormat = <Item>(isItem: (item: Record<string, unknown>) => boolean): Format<Item[]> => ({
  version: 1,
  isValid: (data): data is Item[] => Array.isArray(data) && data.every((item) => isRecord(item) && isItem(item)),
});
const GRANTS = listFormat<Grant>(
  ({ server, identity, tool, definition, guess }) =>
    [server, identity, tool, definition].every((text) => typeof text === 'string') && typeof guess === 'boolean',
);
const UNTRUSTED = listFormat<Untrusted>(
  ({ server, tool = '' }) => typeof server === 'string' && typeof tool === 'string',
);

export const trustPath = () => statePath('trust.json');
/** A file of its own, because a profile that still runs release 0.1.0 would set a newer trust.json aside. */
export const untrustedPath = () => statePath('untrusted.json');

export function readGrants(report: Report): Grant[] {
  return readState(trustPath(), GRANTS, report) ?? [];
}

export function readUntrusted(report: Report): Untrusted[] {
  return readState(untrustedPath(), UNTRUSTED, report) ?? [];
}

export function updateGrants(report: Report, change: (grants: Grant[]) => Grant[]): void {
  updateState(trustPath(), GRANTS, report, (grants = []) => change(grants));
}

/** Changes both files while holding both locks. Throws if either cannot be read or written. */
export function updateChoices(report: Report, change: (stored: Choices) => Choices): void {
  const update = () => {
    const stored = { grants: readGrants(report), untrusted: readUntrusted(report) };
    const { grants, untrusted } = change(stored);
    if (untrusted.length || stored.untrusted.length) writeState(untrustedPath(), UNTRUSTED, untrusted);
    writeState(trustPath(), GRANTS, grants);
  };
  withLock(trustPath(), () => withLock(untrustedPath(), update, LONG_PATIENCE_MS), LONG_PATIENCE_MS);
}
