/** Says whether what the user once trusted still holds for a tool as it is now. */
import { counted, type Say } from './language.ts';
import { signOf } from './lookup-names.ts';

/** `guess` is a lapse of the leave to guess alone: the tool stays trusted. */
export type Lapse = 'changed' | 'withdrawn' | 'write' | 'guess';

export interface Grant {
  server: string;
  /** A hash of the server's name and how it was reached. */
  identity: string;
  /** The name in dsh. */
  tool: string;
  /** A hash of the tool's description and parameters. */
  definition: string;
  /** Whether the server declared it read-only at the time. */
  hinted: boolean;
  guess: boolean;
  /** Whether the user typed the tool's name. Release 0.1.0 did not record this. */
  named?: boolean;
  /** The lapse that the user has been told of. */
  announced?: Lapse;
}

export interface LiveTool {
  /** Those of the running servers that it may belong to. */
  identities: readonly string[];
  definition: string;
  /** True only if its server's list was heard and does not declare it read-only. */
  isUndeclared: boolean;
}

export interface GrantStanding {
  /** The grant that holds. Its `guess` is false if the server is now reached in another way. */
  grant?: Grant;
  lapse?: Lapse;
}

/** `grants` are those made for this tool's name. Profiles share them, so there may be several. */
export function standingOf(grants: readonly Grant[], tool: LiveTool): GrantStanding {
  const lapses = grants.map((grant): Lapse | undefined => {
    if (isUnnamedWrite(grant)) return 'write';
    if (grant.definition !== tool.definition) return 'changed';
    return grant.hinted && tool.isUndeclared ? 'withdrawn' : undefined;
  });
  const holding = grants.filter((_grant, index) => !lapses[index]);
  const own = holding.findLast(({ identity }) => tool.identities.includes(identity));
  if (own) return { grant: own };
  const carried = holding.at(-1);
  if (!carried) return { lapse: lapses.at(-1) };
  // A guess sends the conversation's values unasked, so the user must agree to where they now go.
  return { grant: { ...carried, guess: false }, lapse: carried.guess ? 'guess' : undefined };
}

/** Release 0.1.0 proposed every hinted tool. One without a hint can only have been trusted by name. */
export function isUnnamedWrite({ hinted, named, tool }: Grant): boolean {
  return hinted && named === undefined && signOf(tool) === 'write';
}

/** One sentence on what lapsed and why. `tools` are short names. */
export function describeLapse(say: Say, server: string, lapse: Lapse, tools: readonly string[]): string {
  const shown = tools.slice(0, 8).join(', ') + (tools.length > 8 ? ', ...' : '');
  if (lapse === 'guess') {
    return say(
      `${server} is now started in another way, so guesses are off for ${counted(tools.length, 'tool')}: ${shown}`,
      `${server} 的启动方式已改变，${tools.length} 个工具不再允许猜测：${shown}`,
    );
  }
  const reason = {
    changed: say('the definition has changed', '定义已改变'),
    withdrawn: say('the server withdrew its read-only hint', '服务器已撤回只读声明'),
    write: say('the name suggests a write', '名称像是写操作'),
  }[lapse];
  return say(
    `${server}: trust in ${counted(tools.length, 'tool')} lapsed, as ${reason}: ${shown}`,
    `${server}：${tools.length} 个工具的信任已失效（${reason}）：${shown}`,
  );
}
