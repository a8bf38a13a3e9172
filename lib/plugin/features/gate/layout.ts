/** What a session's gate shows. It is stored, so that a resumed or forked session sends the same prefix. */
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

export function createLayoutStore(report: (line: string) => void) {
  const files = optionalFiles(report, {
    version: 1,
    isValid: (data): data is Layout =>
      isRecord(data) && [data.known, data.parked, data.kept].every(isTextList) && typeof data.description === 'string',
  });
  const pathOf = (sessionId: string) => statePath('gate-sessions', `${digest(sessionId)}.json`);
  return {
    load: (sessionId: string) => files.read(pathOf(sessionId)),
    save: (sessionId: string, layout: Layout) => files.write(pathOf(sessionId), layout),
    /** A fork made in its parent's first turn has no history yet, so the caller says when it is one. */
    loadParent(session: Session, live: Layout | undefined, isFork: boolean): Layout | undefined {
      const { parentSession } = session.header;
      if (!parentSession || !(isFork || startsWithParentHistory(session))) return undefined;
      return live ?? files.read(pathOf(parentSession));
    },
  };
}

/** For a session that has sent requests but has no stored layout: what it has shown stays shown. */
export function layoutFromLastRequest(session: Session, groups: Grouped): Layout | undefined {
  const { tools, system = '' } = session.requestHeader() ?? {};
  if (!tools) return undefined;
  const shown = new Set(tools.map(({ name }) => name));
  // Code Mode lists its tools in the system prompt.
  if (shown.has(CODE_TOOL)) for (const word of system.match(/[\w-]+/g) ?? []) shown.add(word);
  const description = tools.find(({ name }) => name === GATE_TOOL)?.description ?? '';
  const layout = { known: [] as string[], parked: [] as string[], kept: [] as string[], description };
  for (const [group, members] of groups) {
    const visible = members.map(({ name }) => name).filter((name) => shown.has(name));
    if (description.includes(`\n${group}:`) || description.includes(`\n${group} (`)) {
      layout.parked.push(group);
      layout.kept.push(...visible);
    } else if (!visible.length) continue;
    layout.known.push(group);
  }
  return layout;
}
