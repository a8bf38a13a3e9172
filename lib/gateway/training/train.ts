/** Trains a candidate on past sessions, and promotes it if it beats the active model on those held back. */
import { messageOf } from '../../rules/values.ts';
import { emptyModel, type Model } from '../predictor/model.ts';
import { Predictor } from '../predictor/predictor.ts';
import type { Tally } from '../predictor/scoreboard.ts';
import { type Report, readModel, readSelection, selectModel, storedModelNames, writeModel } from '../store/models.ts';
import { type Episode, hasOwnCalls, Replayer } from './episode.ts';
import { type HistoryFile, MIN_SESSIONS } from './history-files.ts';
import { checkDecompression, readEpisodes } from './read-history.ts';

const HOLD_BACK_EVERY = 5;
/** What a wasted guess costs, in hits: about the lowest odds at which one is made. */
const COST_OF_WASTE = 0.1;

export interface TrainingEvents {
  progress(phase: 'Learning' | 'Scoring', filesDone: number, files: number, sessions: number): void;
  report: Report;
}

export interface TrainingOutcome {
  sessions: number;
  heldBack: number;
  current: Tally & { name: string };
  candidate: Tally;
  /** Absent if the candidate was no better, and so was dropped. */
  promoted?: { name: string; toolsLeftBehind: string[] };
}

/** Nothing is stored until the end, so an error or an interruption changes nothing. */
export function trainOn(files: HistoryFile[], events: TrainingEvents): TrainingOutcome {
  checkDecompression(files.map(({ path }) => path));
  const { name } = readSelection(events.report);
  const current = readModel(name, events.report) ?? emptyModel();
  const candidate = emptyModel(current.salt);
  const learner = new Replayer(new Predictor({ model: candidate }));

  const { sessions, heldBack } = learnMostOf(files, learner, events);
  if (sessions < MIN_SESSIONS) {
    throw new Error(`training needs at least ${MIN_SESSIONS} sessions with tool calls, found ${sessions}`);
  }

  const [incumbent, challenger] = [contestant(current), contestant(structuredClone(candidate))];
  let scored = 0;
  for (const [done, [path, indexes]] of [...heldBack].entries()) {
    for (const episode of sessionsIn(path).filter((_, index) => indexes.has(index))) {
      // The challenger is a frozen copy, so the candidate itself may go on to learn these too.
      for (const replayer of [incumbent.replayer, challenger.replayer, learner]) replayer.replay(episode);
      events.progress('Scoring', done + 1, heldBack.size, ++scored);
    }
  }

  const outcome = {
    sessions,
    heldBack: scored,
    current: { name, ...incumbent.tally() },
    candidate: challenger.tally(),
  };
  if (worthOf(outcome.candidate) <= worthOf(outcome.current)) return outcome;
  const toolsLeftBehind = [...current.tools.keys()].filter((tool) => !candidate.tools.has(tool));
  return { ...outcome, promoted: { name: promote(candidate, events.report), toolsLeftBehind } };
}

/** Held-back sessions are noted by their place and read again later, so only one file is in memory at a time. */
function learnMostOf(files: HistoryFile[], learner: Replayer, { progress, report }: TrainingEvents) {
  const heldBack = new Map<string, Set<number>>();
  let sessions = 0;
  for (const [done, { path, wasNamed }] of files.entries()) {
    let episodes: Episode[] = [];
    try {
      episodes = sessionsIn(path);
    } catch (error) {
      if (wasNamed) throw error;
      report(`Skipped ${messageOf(error)}`);
    }
    for (const [index, episode] of episodes.entries()) {
      if (++sessions % HOLD_BACK_EVERY) learner.replay(episode);
      else heldBack.set(path, (heldBack.get(path) ?? new Set<number>()).add(index));
      progress('Learning', done + 1, files.length, sessions);
    }
  }
  return { sessions, heldBack };
}

function sessionsIn(path: string): Episode[] {
  return readEpisodes(path).filter(hasOwnCalls);
}

function contestant(model: Model) {
  const predictor = new Predictor({ model }, { isFrozen: true });
  return { replayer: new Replayer(predictor), tally: () => predictor.scoreboard.total };
}

function worthOf({ hits, waste }: Tally): number {
  return hits - COST_OF_WASTE * waste;
}

/** Under a name of its own, which no running gateway is saving to. */
function promote(model: Model, report: Report): string {
  const stem = `trained-${new Date().toISOString().slice(0, 10)}`;
  const taken = storedModelNames();
  let name = stem;
  for (let number = 2; taken.includes(name); number++) name = `${stem}-${number}`;
  writeModel(name, model);
  selectModel(name, report);
  return name;
}
