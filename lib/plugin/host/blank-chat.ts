/**
 * Shows text in a chat that has no message yet, where the web UI hides every command's answer. dsh's own `/goal`
 * gets round that with code in the browser. We use a question, which dsh shows there and keeps out of the session.
 */
import type { Agent, Context } from './types.ts';

interface UserQuestions {
  ask(request: {
    questions: { id: string; question: string; detail: string }[];
    agent: Agent;
    signal: AbortSignal;
  }): Promise<{ answers: { custom?: string }[] }>;
}

export interface Card {
  title: string;
  text: string;
}

/** Only the web UI has blank chats. */
export function isBlankChat(ctx: Context, agent: Agent): boolean {
  const session = agent.session as { events?: { type: string }[]; snapshotEvents?(): { type: string }[] };
  if (!ctx.get('webServer') || agent.session.requestHeader()) return false;
  return !(session.snapshotEvents?.() ?? session.events ?? []).some(({ type }) => type === 'turn/start');
}

/** Resolves when the card is closed, to anything that the user typed into it. Never rejects. */
export async function showCard(
  ctx: Context,
  agent: Agent,
  card: Card,
  signal: AbortSignal,
): Promise<string | undefined> {
  // Indented, the text is a code block, so nothing in it is taken for Markdown.
  const detail = card.text.replace(/^/gm, '    ');
  const questions = [{ id: 'slipstream', question: card.title, detail }];
  try {
    const { answers } = await (ctx.get('userQuestions') as UserQuestions).ask({ questions, agent, signal });
    return answers[0]?.custom?.trim() || undefined;
  } catch {
    // The card was dismissed or withdrawn, or this dsh cannot show one.
    return undefined;
  }
}
