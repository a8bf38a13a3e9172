/** The predictor as the protocol sees it: sessions, each a series of steps that are predicted and then observed. */

import { Catalog, MAX_NAME_LENGTH } from './catalog.ts';
import { callKey } from './drafts.ts';
import { forecastStep, learnStep, type ToolForecast } from './forecast.ts';
import type { Model } from './model.ts';
import { LOWEST_BAR, Scoreboard } from './scoreboard.ts';
import { type ObservedCall, Session } from './session.ts';
import { MAX_VALUE_LENGTH, sightingsInArguments, sightingsInResult, textOf } from './sightings.ts';

export const DEFAULT_GUESSES = 3;
const MAX_SESSIONS = 64;
const MAX_CALLS_PER_STEP = 32;

export type PredictorKind = 'learned' | 'markov';

export interface Prediction {
  tool: string;
  /** Absent when only the tool is predicted. */
  arguments?: Record<string, unknown>;
  probability: number;
}

export interface ToolCall {
  name: string;
  args: Record<string, unknown>;
  result: string;
  isError: boolean;
}

export interface PredictorOptions {
  /** Both kinds learn the same model; they differ in what they offer. Default: `learned`. */
  kind?: PredictorKind;
  /** Predict without learning. Default: false. */
  isFrozen?: boolean;
}

interface Guess {
  prediction: Prediction;
  /** The exact call, unless only the tool is predicted. */
  key?: number;
}

interface OpenStep {
  forecast: ToolForecast[];
  unclaimed: Guess[];
  /** The session takes these in only when the step ends, since the model wrote them all before it saw any result. */
  observed: ObservedCall[];
}

interface Conversation {
  session: Session;
  step?: OpenStep;
}

export class Predictor {
  readonly catalog = new Catalog();
  readonly scoreboard = new Scoreboard();
  /** Least recently used first. */
  readonly #conversations = new Map<string, Conversation>();
  readonly #holder: { readonly model: Model };
  readonly #kind: PredictorKind;
  readonly #isFrozen: boolean;

  /** The holder's model may be replaced at any time. */
  constructor(holder: { readonly model: Model }, { kind = 'learned', isFrozen = false }: PredictorOptions = {}) {
    this.#holder = holder;
    this.#kind = kind;
    this.#isFrozen = isFrozen;
  }

  get sessionCount(): number {
    return this.#conversations.size;
  }

  /** Ends the session's step and begins the next. Returns the calls worth starting, best first. */
  predict(sessionId: string, userMessage: string | undefined, limit: number): Prediction[] {
    const step = this.#beginStep(sessionId, userMessage);
    step.unclaimed = this.#guessesFor(step, this.scoreboard.leastProbability)
      .filter(({ prediction }) => this.catalog.mayGuess(prediction.tool))
      .slice(0, limit);
    for (const { prediction } of step.unclaimed) this.scoreboard.countGuess(prediction.tool);
    return step.unclaimed.map(({ prediction }) => prediction);
  }

  /** Like `predict`, for a caller that decides for itself which tools may be guessed and how much waste to allow. */
  likelyCalls(sessionId: string, userMessage: string | undefined): Prediction[] {
    return this.#guessesFor(this.#beginStep(sessionId, userMessage), LOWEST_BAR).map(({ prediction }) => prediction);
  }

  /** Records a real call. Returns whether it had been predicted; a prediction is matched at most once. */
  observe(sessionId: string, toolCall: ToolCall): boolean {
    const { name, isError } = toolCall;
    // A model can make up a tool's name. Learning it would put conversation text into the stored model.
    if (name.length > MAX_NAME_LENGTH || (isError && !this.catalog.get(name))) {
      this.scoreboard.countCall(name.slice(0, MAX_NAME_LENGTH), false);
      return false;
    }
    const observed = this.#extractValues(toolCall);
    const conversation = this.#open(sessionId);
    const wasPredicted = conversation.step !== undefined;
    const step = conversation.step ?? this.#beginStep(sessionId, undefined);
    const match = step.unclaimed.findIndex(
      ({ prediction, key = observed.call.key }) => prediction.tool === name && key === observed.call.key,
    );
    if (match >= 0) step.unclaimed.splice(match, 1);
    this.scoreboard.countCall(name, match >= 0);
    // With no prediction to mark where steps begin, each call is a step of its own.
    if (step.observed.push(observed) >= MAX_CALLS_PER_STEP || !wasPredicted) this.#endStep(conversation);
    return match >= 0;
  }

  /**
   * Like `observe`, for a caller that sees neither the user's words nor where one conversation ends. A call whose ids
   * are all new to the session got them from the user, so it opens a new subject and the values of the old one are dropped.
   */
  observeWithoutUser(sessionId: string, toolCall: ToolCall): void {
    const { values } = this.#open(sessionId).session;
    const ids = Object.values(toolCall.args).filter((value) => typeof value === 'string' && !/\s/.test(value));
    const opensSubject = ids.length > 0 && !ids.some((id) => values.has(textOf(id)));
    this.observe(sessionId, toolCall);
    if (!opensSubject) return;
    this.endSession(sessionId);
    this.recall(sessionId, undefined, [toolCall]);
  }

  /** Adds a step that was already learned elsewhere to the session's memory. */
  recall(sessionId: string, userMessage: string | undefined, calls: ToolCall[]): void {
    const { session } = this.#open(sessionId);
    if (userMessage) session.addUserMessage(userMessage);
    session.endStep(calls.map((call) => this.#extractValues(call)));
  }

  /** Learns from the session's last step and forgets it. Returns whether there was such a session. */
  endSession(sessionId: string): boolean {
    const conversation = this.#conversations.get(sessionId);
    if (conversation) this.#endStep(conversation);
    return this.#conversations.delete(sessionId);
  }

  endAllSessions(): void {
    for (const sessionId of this.#conversations.keys()) this.endSession(sessionId);
  }

  #open(sessionId: string): Conversation {
    const conversation = this.#conversations.get(sessionId) ?? { session: new Session() };
    this.#conversations.delete(sessionId);
    if (this.#conversations.size >= MAX_SESSIONS) this.endSession(this.#conversations.keys().next().value as string);
    this.#conversations.set(sessionId, conversation);
    return conversation;
  }

  #beginStep(sessionId: string, userMessage: string | undefined): OpenStep {
    const conversation = this.#open(sessionId);
    this.#endStep(conversation);
    if (userMessage) conversation.session.addUserMessage(userMessage);
    const forecast = forecastStep(this.#holder.model, this.catalog, conversation.session);
    conversation.step = { forecast, unclaimed: [], observed: [] };
    return conversation.step;
  }

  /** Best first. */
  #guessesFor({ forecast }: OpenStep, leastProbability: number): Guess[] {
    return forecast
      .flatMap((tool) => guessesFrom(tool, this.#kind))
      .filter(({ prediction }) => prediction.probability >= leastProbability)
      .sort((a, b) => b.prediction.probability - a.prediction.probability);
  }

  #endStep(conversation: Conversation): void {
    const { session, step } = conversation;
    if (!step) return;
    conversation.step = undefined;
    const calls = step.observed.map(({ call }) => call);
    if (!this.#isFrozen) learnStep(this.#holder.model, this.catalog, session, step.forecast, calls);
    session.endStep(step.observed);
  }

  #extractValues({ name, args, result, isError }: ToolCall): ObservedCall {
    const tool = this.catalog.addFromCall(name, args);
    const texts = new Map<number, string>();
    for (const { id, name } of tool.parameters) {
      const text = Object.hasOwn(args, name) ? textOf(args[name]) : undefined;
      if (text !== undefined) texts.set(id, text.length > MAX_VALUE_LENGTH ? '' : text);
    }
    const inResult = sightingsInResult(tool.id, result);
    return {
      call: { tool, key: callKey(tool, args), texts, isError, isEmpty: !inResult.length },
      inArguments: sightingsInArguments(args),
      inResult,
    };
  }
}

function guessesFrom({ tool, markovPrior, calls }: ToolForecast, kind: PredictorKind): Guess[] {
  if (kind === 'markov') return [{ prediction: { tool: tool.name, probability: markovPrior } }];
  return calls.map(({ args, key, probability }) => ({
    key,
    prediction: { tool: tool.name, arguments: args, probability },
  }));
}
