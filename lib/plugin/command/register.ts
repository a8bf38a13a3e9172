/** Puts `/slipstream` into dsh's chat. The model never sees the command or its answers. */
import type { Say } from '../../rules/language.ts';
import { isRecord, messageOf } from '../../rules/values.ts';
import { isBlankChat, showCard } from '../host/blank-chat.ts';
import { configFile } from '../host/config-file.ts';
import type { Agent, Commands, Context, Session } from '../host/types.ts';
import { warn } from '../runtime/feature.ts';
import { createSay } from '../runtime/language.ts';

/** `input` is all that follows the command's name. Throws a message for the user. */
export type Handler = (agent: Agent, input: string) => string | Promise<string>;

export function registerCommand(ctx: Context, say: Say, handle: Handler): void {
  const cards = new Map<string, AbortController>();
  const closeCard = (sessionId: string) => {
    cards.get(sessionId)?.abort();
    cards.delete(sessionId);
  };
  const answerTo = async (agent: Agent, input: string) => {
    try {
      return { kind: 'success' as const, text: await handle(agent, input) };
    } catch (error) {
      return { kind: 'error' as const, text: messageOf(error) };
    }
  };

  /** The card takes the place of the message box, so it also takes further commands. */
  async function showInBlankChat(agent: Agent, firstAnswer: string): Promise<void> {
    closeCard(agent.session.id);
    const card = new AbortController();
    cards.set(agent.session.id, card);
    const title = say(
      'Close this to chat, or type another /slipstream command below',
      '关闭后即可对话，也可在下方继续输入 /slipstream 命令',
    );
    for (let text = firstAnswer; ; ) {
      const typed = await showCard(ctx, agent, { title, text }, card.signal);
      if (!typed) return;
      const input = /^\/slipstream\b(.*)$/is.exec(typed)?.[1];
      const unsent = say(
        `This was not sent. Close the card first:\n${typed}`,
        `以下内容未发送，请先关闭此卡片：\n${typed}`,
      );
      text = input === undefined ? unsent : (await answerTo(agent, input)).text;
    }
  }

  ctx.inject(['commands'], (scope) => {
    scope.on('session/event', (session: Session, { type }: { type: string }) => {
      if (type === 'turn/start') closeCard(session.id);
    });
    scope.effect(() => () => [...cards.keys()].forEach(closeCard));
    (scope.get('commands') as Commands).register({
      name: 'slipstream',
      description: say(
        'Show time saved, trust read-only MCP tools, park tool groups',
        '查看节省的时间、信任只读 MCP 工具、收起工具分组',
      ),
      input: { hint: '[help | report | scan | trust SERVER | untrust SERVER | groups | park | mount]' },
      async handler({ agent, rawInput }) {
        closeCard(agent.session.id);
        const answer = await answerTo(agent, rawInput);
        if (isBlankChat(ctx, agent)) void showInBlankChat(agent, answer.text);
        return answer;
      },
    });
  });
}

/** Says why the plugin is off, once on stderr and in answer to every `/slipstream`. `row` is the unchecked config. */
export function registerFailure(ctx: Context, row: unknown, error: unknown): void {
  const language = isRecord(row) ? row.language : undefined;
  const say = createSay(ctx, language === 'en' || language === 'zh' ? language : 'auto');
  const problem = messageOf(error);
  const line = () => {
    const file = /\bconfig\b/.test(problem) && configFile(ctx);
    const where = file ? say(`. Correct it in ${file}`, `。请在 ${file} 中修改`) : '';
    return say(`the plugin is off: ${problem}`, `插件已关闭：${problem}`) + where;
  };
  warn(ctx, line());
  registerCommand(ctx, say, () => `Slipstream: ${line()}`);
}
