/** What the user trusted and untrusted, kept in step with the files, which other processes change too. */
import { statSync } from 'node:fs';
import type { Grant } from '../../rules/grants.ts';
import { messageOf } from '../../rules/values.ts';
import { readGrants, readUntrusted, trustPath, untrustedPath } from '../../state/grants.ts';

export interface LiveChoices {
  /** By the tool's name in dsh. Empty while the file cannot be read. */
  grants: ReadonlyMap<string, Grant[]>;
  /** Takes a server's name, or a tool's name in dsh. True of every name while the file cannot be read. */
  isUntrusted(name: string): boolean;
}

/** Returns a function that gives the same object until a file changes. A file that failed is tried again each time. */
export function followChoices(report: (line: string) => void): () => LiveChoices {
  const currentGrants = follow(trustPath, readGrants, report);
  const currentUntrusted = follow(untrustedPath, readUntrusted, report);
  let last: { files: unknown[]; choices: LiveChoices } | undefined;
  return () => {
    const [stored, untrusted] = [currentGrants(), currentUntrusted()];
    if (last && last.files[0] === stored && last.files[1] === untrusted) return last.choices;
    const grants = new Map<string, Grant[]>();
    for (const grant of stored ?? []) grants.set(grant.tool, [...(grants.get(grant.tool) ?? []), grant]);
    const keys = untrusted && new Set(untrusted.map(({ server, tool }) => tool ?? server));
    const isUntrusted = (name: string) => !keys || keys.has(name);
    last = { files: [stored, untrusted], choices: { grants, isUntrusted } };
    return last.choices;
  };
}

function follow<Data>(
  pathOf: () => string,
  read: (report: (line: string) => void) => Data,
  report: (line: string) => void,
): () => Data | undefined {
  let stamp: string | undefined;
  let data: Data | undefined;
  let hasReported = false;
  return () => {
    try {
      const stats = statSync(pathOf(), { throwIfNoEntry: false });
      const current = stats ? `${stats.ino} ${stats.size} ${stats.ctimeMs}` : '';
      if (current !== stamp) data = read(report);
      [stamp, hasReported] = [current, false];
    } catch (error) {
      if (!hasReported) report(`carrying on without ${pathOf()} until it can be read: ${messageOf(error)}`);
      [stamp, data, hasReported] = [undefined, undefined, true];
    }
    return data;
  };
}
