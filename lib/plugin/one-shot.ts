/** The row that the command line adds to a profile to run `scan`, `trust` or `untrust` there and exit. */
import { writeFileSync } from 'node:fs';
import { messageOf } from '../common/values.ts';
import type { Context } from './host.ts';
import { createScanCommands, type ScanCommands } from './scan/index.ts';

export interface OneShot {
  command: keyof ScanCommands;
  words: string[];
  /** How the user runs the command line, for hints. */
  prefix: string;
  /** Where the `OneShotAnswer` goes, as JSON. */
  answerPath: string;
}

export interface OneShotAnswer {
  ok: boolean;
  text: string;
}

export function runOneShot(ctx: Context, { command, words, prefix, answerPath }: OneShot): void {
  const run = createScanCommands(ctx, prefix)[command];
  // Not awaited: the loader waits for this row too.
  (ctx.get('loader') as { await(): Promise<void> })
    .await()
    .then(() => run(words))
    .then(
      (text): OneShotAnswer => ({ ok: true, text }),
      (error): OneShotAnswer => ({ ok: false, text: messageOf(error) }),
    )
    .then((answer) => {
      writeFileSync(answerPath, JSON.stringify(answer));
      (ctx.get('appExit') as (code: number) => void)(0);
    });
}
