/** Learns which parked tools a workspace really uses. Stores names, counts and sizes only. */

import { isRecord } from '../../../rules/values.ts';
import { statePath } from '../../../state/files.ts';
import { digest, optionalFiles } from '../../../state/optional-files.ts';
import type { Agent } from '../../host/types.ts';
import { VISIBLE_CHARACTERS } from './groups.ts';

export interface ToolUse {
  name: string;
  /** Calls, fading with each new session. */
  score: number;
  characters: number;
  visible: boolean;
}

const MAX_CALLS_PER_SESSION = 3;
const FADE = 0.9;
// The gap between these keeps the visible set, and so the cached prefix, the same for many sessions.
const SHOW_AT = 2.5;
const HIDE_AT = 0.5;
const FORGET_AT = 0.1;
const HOLDER_ADVANTAGE = 2;

export function createUsage(report: (line: string) => void) {
  const files = optionalFiles(report, {
    version: 1,
    isValid: (data): data is ToolUse[] =>
      Array.isArray(data) &&
      data.every(
        (use) => isRecord(use) && typeof use.name === 'string' && [use.score, use.characters].every(Number.isFinite),
      ),
  });
  const pathOf = ({ session }: Agent) => statePath('gate-usage', `${digest(session.header.cwd ?? '')}.json`);
  const sessions = new WeakMap<Agent, Map<string, { calls: number; saved: number; characters: number }>>();

  return {
    /** The tools to keep visible. Each new session of the user's fades the counts. */
    popular(agent: Agent, isNewSession: boolean): string[] {
      const uses = files.read(pathOf(agent)) ?? [];
      if (uses.length && isNewSession && !agent.session.header.origin) files.write(pathOf(agent), fade(uses));
      return uses.flatMap(({ name, visible }) => (visible ? name : []));
    },
    count(agent: Agent, name: string, measure: () => number): void {
      const counts = sessions.get(agent) ?? new Map();
      const count = counts.get(name) ?? { calls: 0, saved: 0, characters: measure() };
      count.calls = Math.min(count.calls + 1, MAX_CALLS_PER_SESSION);
      sessions.set(agent, counts.set(name, count));
    },
    save(agent: Agent): void {
      const unsaved = [...(sessions.get(agent) ?? [])].filter(([, count]) => count.calls > count.saved);
      if (!unsaved.length) return;
      const uses = new Map(files.read(pathOf(agent))?.map((use) => [use.name, use]));
      for (const [name, count] of unsaved) {
        const { score = 0, visible = false } = uses.get(name) ?? {};
        uses.set(name, { name, score: score + count.calls - count.saved, characters: count.characters, visible });
        count.saved = count.calls;
      }
      files.write(pathOf(agent), chooseVisible([...uses.values()]));
    },
  };
}

export function fade(uses: readonly ToolUse[]): ToolUse[] {
  return chooseVisible(
    uses.map((use) => ({ ...use, score: use.score * FADE })).filter((use) => use.score >= FORGET_AT),
  );
}

export function chooseVisible(uses: readonly ToolUse[]): ToolUse[] {
  const claim = (use: ToolUse) => use.score * (use.visible ? HOLDER_ADVANTAGE : 1);
  let room = VISIBLE_CHARACTERS;
  return uses
    .toSorted((a, b) => claim(b) - claim(a))
    .map((use) => {
      const visible = use.score >= (use.visible ? HIDE_AT : SHOW_AT) && use.characters <= room;
      if (visible) room -= use.characters;
      return { ...use, visible };
    });
}
