/** Decides what becomes of a response that has ended. The rules are tried from the gravest fault to the mildest. */
import { withoutAnnouncement } from '../../../rules/repairs/announcements/index.ts';
import { isPassingFault } from '../../../rules/repairs/failures.ts';
import type { Rule } from '../../../rules/repairs/labels.ts';
import { mayBeOnlyClosers } from '../../../rules/repairs/leaked-markup.ts';
import { endedNormally, finishWith, type NewBlock } from '../../host/messages.ts';
import type { Chunk, Finish } from '../../host/types.ts';
import type { Attempt } from './attempt.ts';
import { type CallMender, newCallId } from './calls.ts';
import { judgeFailure } from './failed.ts';
import type { Passages } from './passages.ts';
import { askToGoOn, dropAndRetry, giveUp, mayAskToGoOn, mayRetry } from './remedies.ts';
import { readWords, textIn } from './stalls.ts';
import { answerToRepeat, type Stall } from './turn.ts';

/** What has arrived of one response. */
export interface Received {
  passages: Passages;
  calls: CallMender;
  hasCalls: boolean;
  /** Such as an image. */
  hasOtherContent?: boolean;
  /** It looped, and was let run because we may not ask again. */
  hasLooped: boolean;
  nextIndex: number;
}

/** Strict servers refuse a history in which an assistant message has neither text nor calls. */
const NO_TEXT = '…';
const STOP: Finish['reason'] = { kind: 'stop' };

/** Returns the chunks to pass on in place of `finish`. */
export function judgeResponse(attempt: Attempt, received: Received, finish: Finish): Chunk[] {
  const { config, exchange, turn, shared, agent } = attempt;
  const { passages, calls, hasCalls, nextIndex } = received;
  const note = (rule: Rule) => shared.tallies.note(agent, { kind: 'repair', rule });
  const text = () => textIn(passages.all());
  const isBlank = () => !hasCalls && !received.hasOtherContent && !text().trim();

  const store = (added: NewBlock[], reason = finish.reason): Chunk[] => {
    if (exchange.wasCompleted) note('missing-end');
    if (endedNormally(finish)) for (const rule of calls.faults) if (rule !== 'nameless-call') note(rule);
    if (text().trim()) turn.lastText = text();
    return [...passages.release(), ...finishWith(added, nextIndex, { ...finish, reason })];
  };

  const storeCalls = (added: NewBlock[], reason?: Finish['reason']): Chunk[] => {
    turn.fruitlessRequests = [];
    if (turn.earlier) turn.earlier.hasCalledSince = true;
    return store(added, reason);
  };

  /** For a response that may end the turn. It repeats any answer that it displaces, and `line` is added below it. */
  const storeAnswer = (line?: string): Chunk[] => {
    const own = text();
    const first = passages.all().find(({ channel }) => channel === 'text');
    const repeated = answerToRepeat(turn, own);
    const isPrefixed = repeated && first && own.trim();
    if (isPrefixed) first.text = `${repeated}\n\n${first.text}`;
    // Headless dsh prints the last message that has text, which must not be our line alone.
    const inPlaceOfBlank = own.trim() ? '' : repeated || (line ? turn.lastText : '');
    const added = [inPlaceOfBlank, line].filter(Boolean).join('\n\n');
    turn.earlier = undefined;
    return store(added ? [{ type: 'text', text: own.trim() ? `\n\n${added}` : added }] : []);
  };

  const askAgain = (rule: Rule, detail?: string): Chunk[] => {
    if (!mayRetry(attempt, rule)) return stopTrying(rule, detail);
    return [dropAndRetry(attempt, rule, hasCalls ? '' : text().trim() || turn.lastText, detail)];
  };

  const stopTrying = (rule: Rule, detail?: string): Chunk[] => {
    if (!hasCalls || !endedNormally(finish)) return storeAnswer(giveUp(attempt, rule, detail));
    return storeCalls(turn.givenUp.has(rule) ? [] : [{ type: 'text', text: `\n\n${giveUp(attempt, rule, detail)}` }]);
  };

  const goOn = (rule: Stall, prose: string): Chunk[] => {
    if (!mayAskToGoOn(attempt, rule) || (hasCalls && !mayRetry(attempt, rule))) return stopTrying(rule);
    const answer = mayBeOnlyClosers(text()) ? '' : text().trimEnd();
    askToGoOn(attempt, { rule, text: answer, prose: withoutAnnouncement(prose), reason: finish.reason });
    const filler: NewBlock[] = text().trim() ? [] : [{ type: 'text', text: NO_TEXT }];
    if (!hasCalls) {
      note(rule);
      return store(filler, STOP);
    }
    // dsh drops a cut call only if the turn ends there. So the attempt is failed, and replayed without its calls.
    const kept = passages.all().map(({ channel, text }) => ({ type: channel, text }));
    turn.attempts.standIn = finishWith([...kept, ...filler], 0, { type: 'finish', reason: STOP });
    return [dropAndRetry(attempt, rule)];
  };

  const { failure } = finish.reason;
  if (failure) return [...passages.release(), ...judgeFailure(attempt, finish, failure, nextIndex)];
  const { error } = exchange.ending();
  if (error) return (isPassingFault(error) ? askAgain : stopTrying)('retry', error.message);
  if (received.hasLooped && turn.attempts.retries.includes('loop')) return stopTrying('loop');
  if (!endedNormally(finish)) {
    const isCutShort = config.repair && finish.reason.kind === 'max-tokens' && (hasCalls || isBlank());
    return isCutShort ? goOn('token-limit', text()) : storeAnswer();
  }
  if (calls.faults.has('nameless-call')) return askAgain('nameless-call');

  const reading = readWords(attempt, passages.all(), calls, hasCalls);
  if (hasCalls) return storeCalls([]);
  if (reading.kind === 'stall') return goOn(reading.rule, reading.prose);
  if (reading.kind === 'calls') {
    note('leaked-call');
    const blocks = reading.calls.map(
      (call): NewBlock => ({
        type: 'tool-call',
        id: newCallId(),
        name: call.name,
        arguments: JSON.stringify(call.arguments),
      }),
    );
    return storeCalls(blocks, { kind: 'tool-calls' });
  }
  // The request to resend tells a model that was only quoting to ignore it, so silence is a fair reply to that one.
  const hasAnswered = turn.fruitlessRequests.at(-1) === 'resend' && !!turn.earlier?.text;
  return config.repair && isBlank() && !hasAnswered ? askAgain('blank') : storeAnswer();
}
