/** `dsh-slipstream switch-model`: chooses which stored model is active. */
import { parseArgs } from 'node:util';
import { readSelection, selectModel, storedModelNames } from '../gateway/store/models.ts';
import { type Command, UsageError } from './command.ts';

export const switchModel: Command = {
  usage: '[name]',
  summary: 'Go back to the previous prediction model, or to the stored one named',
  run(args) {
    const { positionals } = parseArgs({ args, allowPositionals: true });
    if (positionals.length > 1) throw new UsageError(`expected at most one name, received ${positionals.length}`);
    const active = readSelection(console.error);
    const name = positionals[0] ?? active.previous;
    if (name === undefined) {
      throw new Error(`there is no previous model to go back to; stored: ${storedModelNames().join(', ') || 'none'}`);
    }
    selectModel(name, console.error);
    console.log(name === active.name ? `${name} is already active.` : `Switched from ${active.name} to ${name}.`);
    return 0;
  },
};
