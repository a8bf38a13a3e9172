/** The latest problems of a long-running process. One that keeps happening is logged once. */
import type { Report } from './store/models.ts';

const MAX_NOTICES = 20;

export function createNotices(log: Report): { report: Report; latest(): string[] } {
  const lines: string[] = [];
  return {
    latest: () => [...lines],
    report(line) {
      if (lines.includes(line)) return;
      if (lines.push(line) > MAX_NOTICES) lines.shift();
      log(line);
    },
  };
}
