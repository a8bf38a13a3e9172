/** The models that were seen to go on after a long silence in mid-response. Their responses are never cut. */
import { isTextList } from '../rules/values.ts';
import { type Format, statePath } from './files.ts';
import { optionalFiles } from './optional-files.ts';

const FORMAT: Format<string[]> = { version: 1, isValid: isTextList };

export interface SlowRoutes {
  has(route: string): boolean;
  add(route: string): void;
}

/** The file is read only when a response has fallen silent, which is rare. */
export function openSlowRoutes(report: (line: string) => void): SlowRoutes {
  const files = optionalFiles(report, FORMAT);
  const path = () => statePath('slow-routes.json');
  const seenHere = new Set<string>();
  const has = (route: string) => seenHere.has(route) || !!files.read(path())?.includes(route);
  return {
    has,
    add(route) {
      if (!has(route)) files.update(path(), (routes = []) => [...new Set([...routes, route])]);
      seenHere.add(route);
    },
  };
}
