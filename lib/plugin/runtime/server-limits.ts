/** How many calls at once each server has shown that it can take. A limit lapses, later each time it is needed again. */
import { groupTools } from '../../../mod.ts';
import { optionalFiles } from '../../state/optional-files.ts';
import { SERVER_LIMITS_FORMAT, type ServerLimit, serverLimitsPath } from '../../state/server-limits.ts';
import { type Feature, warn } from './feature.ts';

const DAY_MS = 86_400_000;
const LONGEST_LIMIT_MS = 64 * DAY_MS;

export interface ServerLimits {
  /** The limits in force. */
  all(): ServerLimit[];
  of(server: string): ServerLimit | undefined;
  isLowered(tool: string): boolean;
  /** Pass `serviceMs` if nothing failed and only the timing suggests the limit. */
  lower(server: string, atOnce: number, serviceMs?: number): void;
  forget(server: string): void;
}

/** A tool from no MCP server counts as a server of its own. */
export function serverOf(tool: string): string {
  const [server = tool] = groupTools([{ name: tool }]).keys();
  return server;
}

export function installServerLimits(feature: Feature): ServerLimits {
  const files = optionalFiles((line) => warn(feature.ctx, line), SERVER_LIMITS_FORMAT);
  let known: ServerLimit[] = [];
  let isStale = true;
  let isSaved = true;
  // Another dsh process may have learned a limit since the last turn.
  feature.onSession(['turn/start'], () => {
    isStale = true;
  });

  const stored = () => {
    if (isStale && isSaved) known = files.read(serverLimitsPath()) ?? [];
    isStale = false;
    return known;
  };
  const all = () => stored().filter(({ until }) => until > Date.now());
  const of: ServerLimits['of'] = (server) => all().find((limit) => limit.server === server);

  const replace = (server: string, limit?: ServerLimit) => {
    const change = (limits: ServerLimit[] = []) => [
      ...limits.filter((other) => other.server !== server && other.until > Date.now() - LONGEST_LIMIT_MS),
      ...(limit ? [limit] : []),
    ];
    const saved = files.update(serverLimitsPath(), change);
    isSaved = !!saved;
    known = saved ?? change(known);
  };

  return {
    all,
    of,
    isLowered: (tool) => !!of(serverOf(tool)),
    forget: (server) => replace(server),
    lower(server, atOnce, serviceMs) {
      const current = of(server);
      const isNowProven = serviceMs === undefined && current?.serviceMs !== undefined;
      if (current && current.atOnce <= atOnce && !isNowProven) return;
      const lapsed = stored().find((limit) => limit.server === server);
      const relapses = current?.relapses ?? (lapsed ? lapsed.relapses + 1 : 0);
      const until = Date.now() + Math.min(DAY_MS * 4 ** relapses, LONGEST_LIMIT_MS);
      const lowest = Math.min(atOnce, current?.atOnce ?? atOnce);
      const isProven = current && current.serviceMs === undefined;
      replace(server, { server, atOnce: lowest, until, relapses, serviceMs: isProven ? undefined : serviceMs });
    },
  };
}
