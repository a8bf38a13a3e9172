/** The row that the command line adds to a profile, to run one command inside it and exit. */
import { writeFileSync } from 'node:fs';
import { spawnBridge } from '../../../mod.ts';
import { type Language, type Say, sayIn } from '../../rules/language.ts';
import { messageOf } from '../../rules/values.ts';
import { type Config, parseConfig } from '../config.ts';
import { sidecarProgram } from '../features/prefetch/sidecar.ts';
import { PACKAGE_NAME } from '../host/messages.ts';
import type { Context } from '../host/types.ts';
import { listTools, runningPlugins } from '../host/versions.ts';
import type { ServerStanding } from '../runtime/standing.ts';
import { NO_TRUST, type Trust } from '../runtime/trust.ts';
import { idleSettings, lapsedGrants } from './checkup.ts';
import { standaloneTrust } from './standalone-trust.ts';
import { type Finding, runTrial } from './trial/index.ts';
import { trialConfig } from './trial/stand-ins.ts';
import { createTrustCommands, type TrustCommands } from './trust.ts';

export interface OneShot {
  command: keyof TrustCommands | 'check' | 'trial' | 'status';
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

/** What `check` answers. `trialConfig` is there if the plugin is running. */
export interface Checkup {
  findings: Finding[];
  trialConfig?: object;
}

/** What `status` answers. */
export interface LiveStatus {
  servers: ServerStanding[];
  /** What is wrong with the config, which leaves the plugin off. */
  configError?: string;
}

export function runOneShot(ctx: Context, { command, words, prefix, language, answerPath }: OneShot): void {
  const say = sayIn(language);
  // The trial must meet the plugin as it is, with no second set of our listeners beside it.
  const trust = command === 'trial' ? NO_TRUST : standaloneTrust(ctx, say);
  const commands = {
    ...createTrustCommands(ctx, trust, { say, prefix }),
    check: () => check(ctx, trust, say).then(JSON.stringify),
    trial: ([folder = '']: string[]) => trial(ctx, folder, say).then(JSON.stringify),
    status: () => JSON.stringify(liveStatus(ctx, trust)),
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

/** Only here is the config as the plugin gets it, with its `!!js` resolved. Undefined if the plugin is not running. */
function liveConfig(ctx: Context): Config | undefined {
  const [plugin] = runningPlugins(ctx, new RegExp(`^${PACKAGE_NAME}$`));
  return plugin && parseConfig(plugin.config);
}

function liveStatus(ctx: Context, trust: Trust): LiveStatus {
  const servers = trust.survey(listTools(ctx, undefined));
  try {
    liveConfig(ctx);
    return { servers };
  } catch (error) {
    return { servers, configError: messageOf(error) };
  }
}

async function check(ctx: Context, trust: Trust, say: Say): Promise<Checkup> {
  const config = liveConfig(ctx);
  const name = say('config', '配置');
  if (!config) {
    const text = say('dsh starts, but the plugin is not running', 'dsh 可以启动，但插件未运行');
    return { findings: [{ name, outcome: 'skip', text }] };
  }
  if (config.prefetch?.sidecar) {
    const bridge = spawnBridge(sidecarProgram(config.prefetch));
    await bridge.listTools().finally(bridge.close);
  }
  const tools = listTools(ctx, undefined);
  const notes = idleSettings(config, tools, say).map((line) => `\n      ${say('note, ', '注意，')}${line}`);
  const valid = say('dsh starts, and the config is valid', 'dsh 可以启动，配置有效');
  const lapses = lapsedGrants(trust, tools, say);
  const advice = say(
    'Run scan, then trust or untrust that server.',
    '请运行 scan，再对该服务器执行 trust 或 untrust。',
  );
  const grants = lapses.length
    ? ({ outcome: 'fail', text: [...lapses, advice].join('\n      ') } as const)
    : ({ outcome: 'pass', text: say('no grant has lapsed', '没有失效的信任') } as const);
  return {
    findings: [
      { name, outcome: 'pass', text: valid + notes.join('') },
      { name: say('trust', '信任'), ...grants },
    ],
    trialConfig: trialConfig(config),
  };
}

async function trial(ctx: Context, folder: string, say: Say): Promise<Finding[]> {
  const config = liveConfig(ctx);
  // A row that the overlay did not reach still has the user's prefetch, which could call their servers.
  if (!config || config.prefetch)
    throw new Error(say("the plugin's row must have the id slipstream", '插件配置行的 id 必须是 slipstream'));
  return runTrial(ctx, config, folder, say);
}
