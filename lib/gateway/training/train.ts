/** Trains a candidate on past sessions, and promotes it if it beats the active model on those held back. */
import type { Say } from '../../rules/language.ts';
import { messageOf } from '../../rules/values.ts';
import { readGuessableTools } from '../../state/guessable-tools.ts';
import { emptyModel, type Model } from '../predictor/model.ts';
import { Predictor } from '../predictor/predictor.ts';
import { type Tally, WASTE_PER_HIT } from '../predictor/scoreboard.ts';
import { type Report, readModel, readSelection, selectModel, storedModelNames, writeModel } from '../store/models.ts';
import { type Episode, hasOwnCalls, Replayer } from './episode.ts';
import { type HistoryFile, MIN_SESSIONS } from './history-files.ts';
import { checkDecompression, readEpisodes } from './read-history.ts';

const HOLD_BACK_EVERY = 5;
/** What a wasted guess costs, in hits: about the lowest odds at which one is made. */
const COST_OF_WASTE = 0.1;

export interface TrainingEvents {
  progress(phase: 'learning' | 'scoring', filesDone: number, files: number, sessions: number): void;
  report: Report;
  say: Say;
}

export interface TrainingOutcome {
  sessions: number;
  heldBack: number;
  /** The tools whose calls were scored. Empty if the history has none that is allowed for guesses, and then all were. */
  scoredTools: string[];
  current: Tally & { name: string };
  candidate: Tally;
  /** Absent if the candidate was no better, and so was dropped. */
  promoted?: { name: string; toolsLeftBehind: string[] };
}

/** Nothing is stored until the end, so an error or an interruption changes nothing. */
export function trainOn(files: HistoryFile[], events: TrainingEvents): TrainingOutcome {
  const { report, say } = events;
  checkDecompression(
    files.map(({ path }) => path),
    say,
  );
  const { name } = readSelection(report);
  const current = readModel(name, report) ?? emptyModel();
  const candidate = emptyModel(current.salt);
  const learner = new Replayer(new Predictor({ model: candidate }), () => false);
  const allowed = readGuessableTools(report);
  // A name that was learned with a schema was a live tool's. Any other may be a misspelling.
  const knownTools = new Set([...allowed, ...[...current.tools].flatMap(([tool, { schema }]) => (schema ? tool : []))]);
  const sessionsIn = (path: string) => readEpisodes(path, knownTools).filter(hasOwnCalls);

  const { sessions, heldBack } = learnMostOf(files, sessionsIn, learner, events);
  if (sessions < MIN_SESSIONS) {
    throw new Error(
      say(
        `training needs at least ${MIN_SESSIONS} sessions with tool calls, found ${sessions}`,
        `训练至少需要 ${MIN_SESSIONS} 个含工具调用的会话，只找到 ${sessions} 个`,
      ),
    );
  }

  const scoredTools = [...candidate.tools.keys()].filter((tool) => allowed.has(tool));
  const isScored = (tool: string) => !scoredTools.length || allowed.has(tool);
  const [incumbent, challenger] = [contestant(current, isScored), contestant(structuredClone(candidate), isScored)];
  let scored = 0;
  for (const [done, [path, indexes]] of [...heldBack].entries()) {
    for (const episode of sessionsIn(path).filter((_, index) => indexes.has(index))) {
      // The challenger is a frozen copy, so the candidate itself may go on to learn these too.
      for (const replayer of [incumbent.replayer, challenger.replayer, learner]) replayer.replay(episode);
      events.progress('scoring', done + 1, heldBack.size, ++scored);
    }
  }

  const scores = { current: { name, ...incumbent.tally() }, candidate: challenger.tally() };
  const outcome = { sessions, heldBack: scored, scoredTools, ...scores };
  if (!isBetter(scores.candidate, scores.current)) return outcome;
  const toolsLeftBehind = [...current.tools.keys()].filter((tool) => !candidate.tools.has(tool));
  return { ...outcome, promoted: { name: promote(candidate, report), toolsLeftBehind } };
}

/** A model that already hits is replaced only if the extra hits pay for any extra waste. */
export function isBetter(candidate: Tally, current: Tally): boolean {
  const [extraHits, extraWaste] = [candidate.hits - current.hits, candidate.waste - current.waste];
  const keepsToBudget = !current.hits || extraWaste <= Math.max(0, WASTE_PER_HIT * extraHits);
  return candidate.hits > 0 && extraHits > COST_OF_WASTE * extraWaste && keepsToBudget;
}

/** Held-back sessions are noted by their place and read again later, so only one file is in memory at a time. */
function learnMostOf(
  files: HistoryFile[],
  sessionsIn: (path: string) => Episode[],
  learner: Replayer,
  { progress, report, say }: TrainingEvents,
) {
  const heldBack = new Map<string, Set<number>>();
  let sessions = 0;
  for (const [done, { path, wasNamed }] of files.entries()) {
    let episodes: Episode[] = [];
    try {
      episodes = sessionsIn(path);
    } catch (error) {
      if (wasNamed) throw error;
      report(say(`Skipped ${messageOf(error)}`, `已跳过 ${messageOf(error)}`));
    }
    for (const [index, episode] of episodes.entries()) {
      if (++sessions % HOLD_BACK_EVERY) learner.replay(episode);
      else heldBack.set(path, (heldBack.get(path) ?? new Set<number>()).add(index));
      progress('learning', done + 1, files.length, sessions);
    }
  }
  return { sessions, heldBack };
}

function contestant(model: Model, isScored: (tool: string) => boolean) {
  const predictor = new Predictor({ model }, { isFrozen: true });
  const tally = (): Tally => {
    const { tools, ...total } = predictor.scoreboard.report();
    const calls = Object.entries(tools).reduce((sum, [tool, { calls }]) => sum + (isScored(tool) ? calls : 0), 0);
    return { ...total, calls };
  };
  return { replayer: new Replayer(predictor, isScored), tally };
}

/** Stores the model under a name of its own, which no running gateway is saving to, and makes it active. */
function promote(model: Model, report: Report): string {
  const stem = `trained-${new Date().toISOString().slice(0, 10)}`;
  const taken = storedModelNames();
  let name = stem;
  for (let number = 2; taken.includes(name); number++) name = `${stem}-${number}`;
  writeModel(name, model);
  selectModel(name, report);
  return name;
}
