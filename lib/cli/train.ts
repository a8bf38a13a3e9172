/** `dsh-slipstream train`: learns from past sessions, and promotes the result if it predicts better. */
import { parseArgs } from 'node:util';
import type { Tally } from '../gateway/predictor/scoreboard.ts';
import { findHistoryFiles } from '../gateway/training/history-files.ts';
import { type TrainingEvents, type TrainingOutcome, trainOn } from '../gateway/training/train.ts';
import { counted } from '../rules/language.ts';
import type { Command } from './command.ts';
import { say } from './language.ts';

const CLEAR_LINE = '\r\x1b[K';

export const train: Command = {
  usage: '[paths...]',
  summary: say(
    "Train the predictor on dsh's session logs, or on the logs and traces named",
    '用 dsh 的会话日志，或指定的日志和轨迹文件训练预测器',
  ),
  run(args) {
    const files = findHistoryFiles(parseArgs({ args, allowPositionals: true }).positionals, say);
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
    say,
    progress(phase, filesDone, files, sessions) {
      if (Date.now() - shownAt < intervalMs) return;
      shownAt = Date.now();
      clear();
      const line = say(
        `${phase === 'learning' ? 'Learning' : 'Scoring'}: file ${filesDone} of ${files}, ${counted(sessions, 'session')}`,
        `${phase === 'learning' ? '学习中' : '评估中'}：第 ${filesDone}/${files} 个文件，${sessions} 个会话`,
      );
      stream.write(stream.isTTY ? line : `${line}\n`);
    },
    report(line) {
      clear();
      stream.write(`${line}\n`);
    },
  };
}

function describeOutcome({ sessions, heldBack, scoredTools, current, candidate, promoted }: TrainingOutcome): string[] {
  const learned = sessions - heldBack;
  const scope = scoredTools.length
    ? say(
        `, for the ${counted(scoredTools.length, 'tool')} allowed for guesses`,
        `（只计允许预取的 ${scoredTools.length} 个工具）`,
      )
    : '';
  const lines = [
    say(
      `Learned from ${counted(learned, 'session')} and held back ${heldBack}. On those${scope}:`,
      `已从 ${learned} 个会话中学习，留出 ${heldBack} 个用于评估。评估结果${scope}：`,
    ),
    say(`  current (${current.name}): `, `  当前模型（${current.name}）：`) + describeScore(current),
    say('  candidate: ', '  候选模型：') + describeScore(candidate),
  ];
  if (!promoted) {
    return [
      ...lines,
      say(
        `The candidate is not better, so ${current.name} stays active.`,
        `候选模型没有更好，继续使用 ${current.name}。`,
      ),
    ];
  }
  lines.push(say(`Promoted the candidate as ${promoted.name}.`, `已启用候选模型，名称为 ${promoted.name}。`));
  const leftBehind = promoted.toolsLeftBehind.join(', ');
  if (leftBehind) {
    lines.push(
      say(
        `This history has no calls of these tools that ${current.name} knew: ${leftBehind}`,
        `${current.name} 学过以下工具，但这些历史中没有它们的调用：${leftBehind}`,
      ),
    );
  }
  return [...lines, say('`dsh-slipstream switch-model` goes back.', '运行 `dsh-slipstream switch-model` 可以换回。')];
}

function describeScore({ calls, hits, waste }: Tally): string {
  const percent = calls && Math.round((100 * hits) / calls);
  return say(
    `${hits} of ${counted(calls, 'call')} predicted (${percent}%), ${waste} wasted`,
    `${calls} 次调用中预测对 ${hits} 次（${percent}%），浪费 ${waste} 次`,
  );
}
