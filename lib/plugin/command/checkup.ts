/** Finds settings and grants that have no effect, for `/slipstream` and for `doctor`. */
import { groupTools, matchTools } from '../../../mod.ts';
import type { Say } from '../../rules/language.ts';
import type { Config } from '../config.ts';
import { groupsOf } from '../features/gate/groups.ts';
import type { ToolSchema } from '../host/types.ts';
import { lapsesIn } from '../runtime/standing.ts';
import type { Trust } from '../runtime/trust.ts';

/** One line for each. */
export function idleSettings(config: Config, tools: readonly ToolSchema[], say: Say): string[] {
  const names = tools.map(({ name }) => name);
  const lists = {
    readOnly: config.readOnly,
    'prefetch.tools': config.prefetch?.tools,
    'loop.interruptible': config.loop?.interruptible,
  };
  const lines = Object.entries(lists).flatMap(([key, patterns = []]) =>
    patterns.flatMap((pattern) => {
      if (pattern.startsWith('!') || names.some(matchTools([pattern]))) return [];
      const fullName = names.find((name) => name.endsWith(`__${pattern}`));
      const advice = fullName ? say(`; its full name is ${fullName}`, `；它的全名是 ${fullName}`) : '';
      return say(`${key}: "${pattern}" matches no tool`, `${key}："${pattern}" 不匹配任何工具`) + advice;
    }),
  );
  if (config.gate && config.gate.parked !== 'auto') {
    const groups = groupTools(tools, groupsOf(config.gate, tools));
    lines.push(
      ...config.gate.parked.flatMap((group) =>
        group === 'auto' || groups.has(group)
          ? []
          : say(`gate.parked: no tool is in group "${group}"`, `gate.parked：分组 "${group}" 中没有工具`),
      ),
    );
  }
  return lines;
}

/** One line for each server and reason. Changes no file. */
export function lapsedGrants(trust: Trust, tools: readonly ToolSchema[], say: Say): string[] {
  return lapsesIn(trust.survey(tools), say).map(({ line }) => line);
}
