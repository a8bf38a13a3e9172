/** `status`: whether the plugin is on in a profile, what is trusted there, and what has been learned. */
import { parseArgs } from 'node:util';
import { describeLearning, learningSummary } from '../gateway/summary.ts';
import type { LiveStatus } from '../plugin/command/one-shot.ts';
import { describeLapse, type Grant, isUnnamedWrite, type Lapse } from '../rules/grants.ts';
import { counted } from '../rules/language.ts';
import { shortName } from '../rules/names.ts';
import { messageOf } from '../rules/values.ts';
import { readGrants } from '../state/grants.ts';
import { bootOnce } from './boot-once.ts';
import type { Command } from './command.ts';
import { say } from './language.ts';
import { commandPrefix, findProfile, ownRow, PROFILE_OPTION, type Profile, type RowState } from './profile.ts';
import { VERSION } from './version.ts';

/** A tool that the user once trusted. It is trusted now unless it has a `lapse` other than `guess`. */
interface Granted {
  server: string;
  tool: string;
  guess: boolean;
  lapse?: Lapse;
}

const STATES_IN_CHINESE: Partial<Record<RowState, string>> = {
  enabled: '已启用',
  disabled: '已停用',
  'not installed': '未安装',
  'set by an expression': '由表达式决定',
};

export const status: Command = {
  usage: '[--profile NAME] [--json]',
  summary: say(
    'Show whether the plugin is on, what is trusted and what has been learned',
    '显示插件是否启用、信任了什么、学到了什么',
  ),
  run(args) {
    const { values } = parseArgs({ args, options: { ...PROFILE_OPTION, json: { type: 'boolean' } } });
    const profile = findProfile(values.profile);
    const { state, hasConfig } = ownRow(profile);
    const { granted, notes, configError } = checkInDsh(profile, hasConfig);
    const trusted = granted.flatMap(({ lapse, ...grant }) => (!lapse || lapse === 'guess' ? grant : []));
    const lapsed = granted.flatMap(({ server, tool, lapse }) => (lapse ? { server, tool, reason: lapse } : []));
    const learning = learningSummary(say);
    if (values.json) {
      const isOff = configError || state === 'disabled' || state === 'not installed';
      const enabled = isOff ? false : state === 'enabled' ? true : null;
      const heading = { version: VERSION, profile: profile.name, state, enabled, configError };
      console.log(JSON.stringify({ ...heading, trusted, lapsed, notes, learning }, null, 2));
      return 0;
    }
    const heading = headingLines(profile, state, configError);
    console.log(
      [...heading, trustedLine(trusted), ...lapseLines(granted), ...notes, ...describeLearning(learning, say)].join(
        '\n',
      ),
    );
    return 0;
  },
};

function headingLines({ name }: Profile, state: RowState, configError?: string): string[] {
  const title = say(`dsh-slipstream ${VERSION} in profile ${name}: `, `dsh-slipstream ${VERSION}，profile ${name}：`);
  if (configError) return [title + say('off, as its config is wrong', '配置有误，未运行'), configError];
  const enable = `${commandPrefix(name)} enable`;
  return [
    title + say(state, STATES_IN_CHINESE[state] ?? '未知，找不到 dsh'),
    ...(state === 'disabled' ? [say(`To turn it on: ${enable}`, `启用插件：${enable}`)] : []),
  ];
}

/**
 * Only dsh knows whether a tool is still the one that was trusted, and what the config's `!!js` comes to. So with any
 * grant or any config, the profile is started once.
 */
function checkInDsh(
  profile: Profile,
  hasConfig: boolean,
): { granted: Granted[]; notes: string[]; configError?: string } {
  const stored = readGrants(console.error);
  if (!stored.length && !hasConfig) return { granted: [], notes: [] };
  let live: LiveStatus;
  try {
    live = JSON.parse(bootOnce(profile, 'status', []));
  } catch (error) {
    const unchecked = stored.length
      ? say('These grants are as stored, and were not checked: ', '以上是存储的授权，未经检查：')
      : say('The config was not checked: ', '配置未经检查：');
    return { granted: asStored(stored), notes: [unchecked + messageOf(error)] };
  }
  const { servers, configError } = live;
  const granted = servers.flatMap(({ name: server, tools }) =>
    tools.flatMap(({ name, grant, lapse }) =>
      grant || lapse ? { server, tool: name, guess: !!grant?.guess, lapse } : [],
    ),
  );
  const isRunning = (server: string) => servers.some(({ name, tools }) => name === server && tools.length);
  const absent = [...new Set(stored.map(({ server }) => server))].filter((server) => !isRunning(server)).join(', ');
  const note = say(
    `Not counted, as this profile has no tools from them now: ${absent}`,
    `未计入，此配置目前没有它们的工具：${absent}`,
  );
  return { granted, notes: absent ? [note] : [], configError };
}

/** Each tool once, by its newest grant. */
function asStored(grants: readonly Grant[]): Granted[] {
  return [...new Map(grants.map((grant) => [grant.tool, grant])).values()].map((grant) => {
    const lapse = isUnnamedWrite(grant) ? 'write' : grant.announced;
    return { server: grant.server, tool: grant.tool, guess: grant.guess && !lapse, lapse };
  });
}

function trustedLine(trusted: readonly Granted[]): string {
  const servers = [...new Set(trusted.map(({ server }) => server))].map((server) => {
    const tools = trusted.filter((grant) => grant.server === server);
    const guessable = tools.filter(({ guess }) => guess).length;
    return say(
      `${server} (${counted(tools.length, 'tool')}, ${guessable} for guesses)`,
      `${server}（${tools.length} 个工具，${guessable} 个可猜测）`,
    );
  });
  const none = say(
    'nothing. MCP tools that are declared and named as reads need no trust to overlap',
    '无。声明和名称都是只读的 MCP 工具无需信任即可并行',
  );
  return say('Trusted: ', '已信任：') + (servers.join(', ') || none);
}

function lapseLines(granted: readonly Granted[]): string[] {
  const kinds = new Map(granted.map((grant) => [`${grant.server} ${grant.lapse}`, grant]));
  return [...kinds.values()].flatMap(({ server, lapse }) => {
    const alike = granted.filter((other) => other.server === server && other.lapse === lapse);
    return lapse
      ? describeLapse(
          say,
          server,
          lapse,
          alike.map(({ tool }) => shortName(tool)),
        )
      : [];
  });
}
