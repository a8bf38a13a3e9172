/** What a session's gate shows. It is stored, so that a resumed or forked session sends the same prefix. */
import { readdir, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import type { GateState } from '../../../../mod.ts';
import { CODE_TOOL, GATE_TOOL } from '../../../rules/calls.ts';
import { isRecord, isTextList } from '../../../rules/values.ts';
import { statePath } from '../../../state/files.ts';
import { digest, optionalFiles } from '../../../state/optional-files.ts';
import type { Session } from '../../host/types.ts';
import { startsWithParentHistory } from '../../host/versions.ts';
import type { Grouped } from './groups.ts';

export interface Layout extends GateState {
  /** Every group that has been decided on, parked or not. */
  known: readonly string[];
  /** Of `tool_gate`, word for word. Empty while the agent has no such tool. */
  description: string;
}

export const EMPTY_LAYOUT: Layout = { known: [], parked: [], kept: [], description: '' };

/** An older session's layout is worked out again from its last request. */
const MAX_STORED_LAYOUTS = 500;
const SAVES_BETWEEN_PRUNINGS = 50;

export function createLayoutStore(report: (line: string) => void) {
  const files = optionalFiles(report, {
    version: 1,
    isValid: (data): data is Layout =>
      isRecord(data) && [data.known, data.parked, data.kept].every(isTextList) && typeof data.description === 'string',
  });
  const pathOf = (sessionId: string) => statePath('gate-sessions', `${digest(sessionId)}.json`);
  let saves = 0;
  return {
    load: (sessionId: string) => files.read(pathOf(sessionId)),
    save(sessionId: string, layout: Layout): void {
      files.write(pathOf(sessionId), layout);
      // Another process may be pruning too, and the next time will do as well.
      if (saves++ % SAVES_BETWEEN_PRUNINGS === 0) prune(statePath('gate-sessions')).catch(() => {});
    },
    /** A fork made in its parent's first turn has no history yet, so the caller says when it is one. */
    loadParent(session: Session, live: Layout | undefined, isFork: boolean): Layout | undefined {
      const { parentSession } = session.header;
      if (!parentSession || !(isFork || startsWithParentHistory(session))) return undefined;
      return live ?? files.read(pathOf(parentSession));
    },
  };
}

async function prune(folder: string): Promise<void> {
  const paths = (await readdir(folder)).map((name) => join(folder, name));
  if (paths.length <= MAX_STORED_LAYOUTS) return;
  const files = await Promise.all(paths.map(async (path) => ({ path, writtenAt: (await stat(path)).mtimeMs })));
  const oldest = files.sort((a, b) => b.writtenAt - a.writtenAt).slice(MAX_STORED_LAYOUTS);
  for (const { path } of oldest) await rm(path, { force: true });
}

/** The names of the tools that the model was last shown. Undefined before the session's first request. */
export function shownInLastRequest(session: Session): ReadonlySet<string> | undefined {
  const { tools, system = '' } = session.requestHeader() ?? {};
  const names = tools?.map(({ name }) => name);
  // Code Mode lists its tools in the system prompt.
  return names && new Set(names.includes(CODE_TOOL) ? [...names, ...(system.match(/[\w-]+/g) ?? [])] : names);
}

/** For a session that has sent requests but has no stored layout: what it has shown stays shown, and no more. */
export function layoutFromLastRequest(session: Session, groups: Grouped): Layout | undefined {
  const shown = shownInLastRequest(session);
  if (!shown) return undefined;
  const description = session.requestHeader()?.tools?.find(({ name }) => name === GATE_TOOL)?.description ?? '';
  const layout = { known: [] as string[], parked: [] as string[], kept: [] as string[], description };
  for (const [group, members] of groups) {
    const visible = members.map(({ name }) => name).filter((name) => shown.has(name));
    if (description && visible.length < members.length) {
      layout.parked.push(group);
      layout.kept.push(...visible);
    }
    if (description || visible.length) layout.known.push(group);
  }
  return layout;
}
