/** The file of servers that refuse or queue concurrent calls, with how many each takes. */
import { isRecord } from '../rules/values.ts';
import { type Format, statePath } from './files.ts';

export interface ServerLimit {
  server: string;
  atOnce: number;
  /** When the server is given another chance, in milliseconds since 1970. */
  until: number;
  /** How often it has been given another chance and needed the limit again. */
  relapses: number;
  /** Set if the limit rests on timing alone: the longest that a call seemed to need. */
  serviceMs?: number;
}

export const SERVER_LIMITS_FORMAT: Format<ServerLimit[]> = {
  version: 1,
  isValid: (data): data is ServerLimit[] =>
    Array.isArray(data) &&
    data.every(
      (limit) =>
        isRecord(limit) &&
        typeof limit.server === 'string' &&
        [limit.atOnce, limit.until, limit.relapses].every(Number.isFinite),
    ),
};

export const serverLimitsPath = () => statePath('server-limits.json');
