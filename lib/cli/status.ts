/** `status`: whether the plugin is on in a profile, what is trusted there, and what has been learned. */
import { parseArgs } from 'node:util';
import { describeLearning, learningSummary } from '../gateway/summary.ts';
import type { ServerStanding } from '../plugin/runtime/standing.ts';
import { describeLapse, type Grant, isUnnamedWrite, type Lapse } from '../rules/grants.ts';
import { counted } from '../rules/language.ts';
import { shortName } from '../rules/names.ts';
import { messageOf } from '../rules/values.ts';
import { readGrants } from '../state/grants.ts';
import { bootOnce } from './boot-once.ts';
import type { Command } from './command.ts';
import { say } from './language.ts';
import { findProfile, PROFILE_OPTION, type Profile, type RowState, rowState } from './profile.ts';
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
    const state = rowState(profile);
    const { granted, notes } = checkGrants(profile);
    const trusted = granted.flatMap(({ lapse, ...grant }) => (!lapse || lapse === 'guess' ? grant : []));
    const lapsed = granted.flatMap(({ server, tool, lapse }) => (lapse ? { server, tool, reason: lapse } : []));
    const learning = learningSummary(say);
    if (values.json) {
      const enabled = state === 'enabled' ? true : state === 'disabled' || state === 'not installed' ? false : null;
      const facts = { version: VERSION, profile: profile.name, state, enabled, trusted, lapsed, notes, learning };
      console.log(JSON.stringify(facts, null, 2));
      return 0;
    }
    const heading = say(
      `dsh-slipstream ${VERSION} in profile ${profile.name}: ${state}`,
      `dsh-slipstream ${VERSION}，配置 ${profile.name}：${STATES_IN_CHINESE[state] ?? '未知，找不到 dsh'}`,
    );
    console.log(
      [heading, trustedLine(trusted), ...lapseLines(granted), ...notes, ...describeLearning(learning, say)].join('\n'),
    );
    return 0;
  },
};

/** Only dsh knows whether a tool is still the one that was trusted, so with any grant the profile is started once. */
function checkGrants(profile: Profile): { granted: Granted[]; notes: string[] } {
  const stored = readGrants(console.error);
  if (!stored.length) return { granted: [], notes: [] };
  let servers: ServerStanding[];
  try {
    servers = JSON.parse(bootOnce(profile, 'grants', []));
  } catch (error) {
    const note =
      say('These grants are as stored, and were not checked: ', '以上是存储的授权，未经检查：') + messageOf(error);
    return { granted: asStored(stored), notes: [note] };
  }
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
  return { granted, notes: absent ? [note] : [] };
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
