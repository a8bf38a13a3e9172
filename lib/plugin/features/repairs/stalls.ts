/** Reads the words of a finished response: for calls that leaked into them, and for signs that it stopped too soon. */
import type { Call } from '../../../rules/calls.ts';
import { shortName } from '../../../rules/names.ts';
import { announcesCall } from '../../../rules/repairs/announcements/index.ts';
import { type Markup, mayHoldMarkup, readMarkup } from '../../../rules/repairs/leaked-markup.ts';
import { isQuotation } from '../../../rules/repairs/quotations.ts';
import { writtenCall } from '../../../rules/repairs/written-calls.ts';
import { textsFromOthers } from '../../host/messages.ts';
import type { Attempt } from './attempt.ts';
import { type CallMender, toolMeant } from './calls.ts';
import type { Passage } from './passages.ts';
import type { Stall } from './turn.ts';

export type Reading =
  | { kind: 'answer' }
  | { kind: 'calls'; calls: Call[] }
  /** `prose` is the text without the call that did not run. */
  | { kind: 'stall'; rule: Stall; prose: string };

export function textIn(passages: readonly Passage[]): string {
  return passages.map(({ channel, text }) => (channel === 'text' ? text : '')).join('');
}

/** Takes stray closers out of the passages, and the markup of calls that may run. */
export function readWords(attempt: Attempt, all: Passage[], mender: CallMender, hasCalls: boolean): Reading {
  const { config, request, shared, agent } = attempt;
  if (!request.tools?.length) return { kind: 'answer' };
  // Reasoning that an answer follows was only a draft.
  const last = all.findLast(({ text }) => text.trim());
  const passages = all.filter((passage) => passage.channel === 'text' || passage === last);
  const read = passages.map((passage) => ({ passage, markup: markupIn(attempt, passage) }));
  const unrun = read.filter(({ passage, markup }) => {
    if (markup.kind !== 'closers' || passage.channel !== 'text' || !(markup.followsAnswer || hasCalls)) {
      return markup.kind === 'calls' || (markup.kind !== 'none' && passage === last);
    }
    passage.text = markup.rest;
    shared.tallies.note(agent, { kind: 'repair', rule: 'stray-closers' });
    return false;
  });
  // Native calls win, or one that was also leaked would run twice.
  if (hasCalls) return { kind: 'answer' };
  if (!unrun.length) return config.repair ? readPlainText(attempt, all) : { kind: 'answer' };

  const leaked = unrun.flatMap(({ markup }) => (markup.kind === 'calls' ? markup.calls : []));
  const calls = config.repair ? leaked.map(mender.mend) : leaked;
  const restOf = ({ passage, markup }: (typeof read)[number]) => (markup.kind === 'none' ? passage.text : markup.rest);
  if (!calls.length || !(config.dsml === 'all' || calls.every((call) => shared.effects.isLocalRead(agent, call)))) {
    const prose = textIn(read.map((entry) => ({ ...entry.passage, text: restOf(entry) })));
    return { kind: 'stall', rule: 'resend', prose };
  }
  for (const entry of unrun) if (entry.markup.kind === 'calls') entry.passage.text = restOf(entry);
  return { kind: 'calls', calls };
}

function markupIn({ config, request, shared, agent }: Attempt, { text, channel }: Passage): Markup {
  if (!config.dsml || !mayHoldMarkup(text)) return { kind: 'none' };
  const names = [...(request.tools ?? []), ...shared.catalog.tools(agent)].map(({ name }) => name);
  const tools = config.repair ? [...names, ...names.map(shortName)] : names;
  return readMarkup(text, { tools, channel, sources: () => textsFromOthers(request) });
}

function readPlainText(attempt: Attempt, passages: readonly Passage[]): Reading {
  const text = textIn(passages).trimEnd();
  const call = writtenCall(text, (name) => toolMeant(attempt, name));
  if (call && !isQuotation(call, textsFromOthers(attempt.request))) {
    return { kind: 'stall', rule: 'resend', prose: text.slice(0, -call.length) };
  }
  return announcesCall(text) ? { kind: 'stall', rule: 'announcement', prose: text } : { kind: 'answer' };
}
