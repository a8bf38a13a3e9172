/** `dsh-slipstream train`: learns from past sessions, and promotes the result if it predicts better. */
import { parseArgs } from 'node:util';
import type { Tally } from '../gateway/predictor/scoreboard.ts';
import { counted } from '../gateway/summary.ts';
import { findHistoryFiles } from '../gateway/training/history-files.ts';
import { type TrainingEvents, type TrainingOutcome, trainOn } from '../gateway/training/train.ts';
import type { Command } from './command.ts';

const CLEAR_LINE = '\r\x1b[K';

export const train: Command = {
  usage: '[paths...]',
  summary: "Train the predictor on dsh's session logs, or on the logs and traces named",
  run(args) {
    const files = findHistoryFiles(parseArgs({ args, allowPositionals: true }).positionals);
    const { clear, ...events } = progressLine(process.stderr);
    let outcome: TrainingOutcome;
    try {
      outcome = trainOn(files, events);
    } finally {
      clear();
    }
    console.log(describeOutcome(outcome).join('\n'));
    return 0;
  },
};

/** One line rewritten in place on a terminal; elsewhere a new line now and then. */
function progressLine(stream: NodeJS.WriteStream): TrainingEvents & { clear(): void } {
  const intervalMs = stream.isTTY ? 100 : 5000;
  const clear = () => void (stream.isTTY && stream.write(CLEAR_LINE));
  let shownAt = 0;
  return {
    clear,
    progress(phase, filesDone, files, sessions) {
      if (Date.now() - shownAt < intervalMs) return;
      shownAt = Date.now();
      clear();
      stream.write(
        `${phase}: file ${filesDone} of ${files}, ${counted(sessions, 'session')}${stream.isTTY ? '' : '\n'}`,
      );
    },
    report(line) {
      clear();
      stream.write(`${line}\n`);
    },
  };
}

function describeOutcome({ sessions, heldBack, current, candidate, promoted }: TrainingOutcome): string[] {
  const score = ({ calls, hits, waste }: Tally) =>
    `${hits} of ${counted(calls, 'call')} predicted (${Math.round((100 * hits) / calls)}%), ${waste} wasted`;
  const lines = [
    `Learned from ${counted(sessions - heldBack, 'session')} and held back ${heldBack}. On those:`,
    `  current (${current.name}): ${score(current)}`,
    `  candidate: ${score(candidate)}`,
  ];
  if (!promoted) return [...lines, `The candidate is not better, so ${current.name} stays active.`];
  lines.push(`Promoted the candidate as ${promoted.name}.`);
  if (promoted.toolsLeftBehind.length) {
    lines.push(
      `This history has no calls of these tools that ${current.name} knew: ${promoted.toolsLeftBehind.join(', ')}`,
    );
  }
  return [...lines, '`dsh-slipstream switch-model` goes back.'];
}
