/** `dsh-slipstream switch-model`: chooses which stored model is active. */
import { parseArgs } from 'node:util';
import { readSelection, selectModel, storedModelNames } from '../gateway/store/models.ts';
import { type Command, UsageError } from './command.ts';
import { say } from './language.ts';

export const switchModel: Command = {
  usage: '[name]',
  summary: say(
    'Go back to the previous prediction model, or to the stored one named',
    '换回上一个预测模型，或换成指定的已存模型',
  ),
  run(args) {
    const { positionals } = parseArgs({ args, allowPositionals: true });
    const count = positionals.length;
    if (count > 1)
      throw new UsageError(say(`expected at most one name, received ${count}`, `最多只能给一个名称，收到 ${count} 个`));
    const active = readSelection(console.error);
    const name = positionals[0] ?? active.previous;
    if (name === undefined) {
      const stored = storedModelNames().join(', ');
      throw new Error(
        say(
          `there is no previous model to go back to; stored: ${stored || 'none'}`,
          `没有可以换回的模型；已存模型：${stored || '无'}`,
        ),
      );
    }
    selectModel(name, console.error, say);
    console.log(
      name === active.name
        ? say(`${name} is already active.`, `${name} 已在使用中。`)
        : say(`Switched from ${active.name} to ${name}.`, `已从 ${active.name} 换成 ${name}。`),
    );
    return 0;
  },
};
