/** The file of tools that the user accepted after a scan. It holds names and hashes only. */

import { isRecord } from '../rules/values.ts';
import { type Format, readState, statePath, writeState } from './files.ts';

export interface Grant {
  server: string;
  /** A hash of the server's name and how it is reached. */
  identity: string;
  /** The name in dsh. */
  tool: string;
  /** A hash of the tool's description and parameters. */
  definition: string;
  /** Whether the server declared it read-only at the time. */
  hinted: boolean;
  guess: boolean;
}

const FORMAT: Format<Grant[]> = {
  version: 1,
  isValid: (data): data is Grant[] =>
    Array.isArray(data) &&
    data.every(
      (grant) =>
        isRecord(grant) &&
        [grant.server, grant.identity, grant.tool, grant.definition].every((text) => typeof text === 'string') &&
        typeof grant.guess === 'boolean',
    ),
};

export const trustPath = () => statePath('trust.json');

export function readGrants(report: (line: string) => void): Grant[] {
  return readState(trustPath(), FORMAT, report) ?? [];
}

export function writeGrants(grants: Grant[]): void {
  writeState(trustPath(), FORMAT, grants);
}
