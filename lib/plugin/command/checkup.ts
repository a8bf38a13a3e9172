/** Finds settings that are valid but have no effect, for `/slipstream` and for `doctor`. */
import { groupTools, matchTools } from '../../../mod.ts';
import { readGrants } from '../../state/grants.ts';
import type { Config } from '../config.ts';
import { groupsOf } from '../features/gate/groups.ts';
import { mcpServers } from '../host/mcp-servers.ts';
import type { Context, ToolSchema } from '../host/types.ts';
import { warn } from '../runtime/feature.ts';
import { holdingGrant } from '../runtime/trust.ts';

/** One line for each. */
export function idleSettings(ctx: Context, config: Config, tools: readonly ToolSchema[]): string[] {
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
      return `${key}: "${pattern}" matches no tool${fullName ? `; its full name is ${fullName}` : ''}`;
    }),
  );
  if (config.gate && config.gate.parked !== 'auto') {
    const groups = groupTools(tools, groupsOf(config.gate));
    lines.push(
      ...config.gate.parked.flatMap((group) =>
        groups.has(group) ? [] : `gate.parked: no tool is in group "${group}"`,
      ),
    );
  }
  const grants = readGrants((line) => warn(ctx, line));
  const servers = mcpServers(ctx);
  const lapsed = grants.filter((grant) => {
    const tool = tools.find(({ name }) => name === grant.tool);
    return tool && !holdingGrant(grants, servers, tool);
  });
  for (const server of new Set(lapsed.map((grant) => grant.server))) {
    lines.push(`trust: ${server} or some of its tools have changed, so scan it again`);
  }
  return lines;
}
