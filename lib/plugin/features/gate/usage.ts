/** Learns which parked tools a workspace really uses. Stores names, counts and sizes only. */
import { isRecord } from '../../../rules/values.ts';
import { statePath } from '../../../state/files.ts';
import { digest, optionalFiles } from '../../../state/optional-files.ts';
import type { GateConfig } from '../../config.ts';
import type { Agent } from '../../host/types.ts';
import { isEarlyCall } from '../../runtime/early-calls.ts';
import { type Feature, warn } from '../../runtime/feature.ts';
import { isAutomatic, sizeOf, VISIBLE_CHARACTERS } from './groups.ts';
import type { GatedOf } from './types.ts';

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

export interface Usage {
  /** The tools to keep visible in a new session. Each new session of the user's fades the counts. */
  popular(agent: Agent): string[];
}

export function installUsage(feature: Feature, config: GateConfig, gatedOf: GatedOf): Usage {
  const files = optionalFiles((line) => warn(feature.ctx, line), {
    version: 1,
    isValid: (data): data is ToolUse[] =>
      Array.isArray(data) &&
      data.every(
        (use) => isRecord(use) && typeof use.name === 'string' && [use.score, use.characters].every(Number.isFinite),
      ),
  });
  const pathOf = ({ session }: Agent) => statePath('gate-usage', `${digest(session.header.cwd ?? '')}.json`);
  const sessions = new WeakMap<Agent, Map<string, { calls: number; saved: number; characters: number }>>();

  feature.on('tools/result', (exec, result) => {
    const { agent, name } = exec;
    const table = gatedOf(agent)?.table;
    if (!agent || !table || !isAutomatic(config) || result.isError || isEarlyCall(exec)) return;
    // A kept tool is not hidden, but its calls must count, or it would fade and be parked again.
    const isKept = table.layout.kept.includes(name);
    const tool = isKept ? table.tools.find((kept) => kept.name === name) : table.parkedByName.get(name);
    if (!tool) return;
    const counts = sessions.get(agent) ?? new Map();
    const count = counts.get(name) ?? { calls: 0, saved: 0, characters: sizeOf([tool]) };
    count.calls = Math.min(count.calls + 1, MAX_CALLS_PER_SESSION);
    sessions.set(agent, counts.set(name, count));
  });

  feature.onSession(['turn/end'], (agent) => {
    const unsaved = [...(sessions.get(agent) ?? [])].filter(([, count]) => count.calls > count.saved);
    if (!unsaved.length) return;
    files.update(pathOf(agent), (stored) => {
      const uses = new Map(stored?.map((use) => [use.name, use]));
      for (const [name, count] of unsaved) {
        const { score = 0, visible = false } = uses.get(name) ?? {};
        uses.set(name, { name, score: score + count.calls - count.saved, characters: count.characters, visible });
      }
      return chooseVisible([...uses.values()]);
    });
    for (const [, count] of unsaved) count.saved = count.calls;
  });

  return {
    popular(agent) {
      const uses = files.read(pathOf(agent)) ?? [];
      if (uses.length && !agent.session.header.origin) files.update(pathOf(agent), (stored) => fade(stored ?? []));
      return uses.flatMap(({ name, visible }) => (visible ? name : []));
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
