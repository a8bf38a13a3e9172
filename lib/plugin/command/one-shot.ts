/** The row that the command line adds to a profile, to run one command inside it and exit. */
import { writeFileSync } from 'node:fs';
import { spawnBridge } from '../../../mod.ts';
import { type Language, type Say, sayIn } from '../../rules/language.ts';
import { messageOf } from '../../rules/values.ts';
import { parseConfig } from '../config.ts';
import { sidecarProgram } from '../features/prefetch/sidecar.ts';
import { PACKAGE_NAME } from '../host/messages.ts';
import type { Context } from '../host/types.ts';
import { listTools, runningPlugins } from '../host/versions.ts';
import { idleSettings } from './checkup.ts';
import { standaloneTrust } from './standalone-trust.ts';
import { createTrustCommands, type TrustCommands } from './trust.ts';

export interface OneShot {
  command: keyof TrustCommands | 'check' | 'grants';
  words: string[];
  /** How the user runs the command line, for hints. */
  prefix: string;
  language: Language;
  /** Where the `OneShotAnswer` goes, as JSON. */
  answerPath: string;
}

export interface OneShotAnswer {
  ok: boolean;
  text: string;
}

export function runOneShot(ctx: Context, { command, words, prefix, language, answerPath }: OneShot): void {
  const say = sayIn(language);
  const trust = standaloneTrust(ctx, say);
  const commands = {
    ...createTrustCommands(ctx, trust, { say, prefix }),
    check: () => check(ctx, say),
    grants: () => JSON.stringify(trust.survey(listTools(ctx, undefined))),
  };
  // Not awaited: the loader waits for this row too.
  (ctx.get('loader') as { await(): Promise<void> })
    .await()
    .then(() => commands[command](words, listTools(ctx, undefined)))
    .then(
      (text): OneShotAnswer => ({ ok: true, text }),
      (error): OneShotAnswer => ({ ok: false, text: messageOf(error) }),
    )
    .then((answer) => {
      writeFileSync(answerPath, JSON.stringify(answer));
      (ctx.get('appExit') as (code: number) => void)(0);
    });
}

/** Only here is the config as the plugin gets it, with its `!!js` resolved. */
async function check(ctx: Context, say: Say): Promise<string> {
  const [plugin] = runningPlugins(ctx, new RegExp(`^${PACKAGE_NAME}$`));
  if (!plugin) return 'dsh starts; the plugin is not running, so its config was not checked';
  const config = parseConfig(plugin.config);
  if (config.prefetch?.sidecar) {
    const bridge = spawnBridge(sidecarProgram(config.prefetch));
    await bridge.listTools().finally(bridge.close);
  }
  const idle = idleSettings(config, listTools(ctx, undefined), say);
  return ['dsh starts, and the config is valid', ...idle.map((line) => `      note, ${line}`)].join('\n');
}
