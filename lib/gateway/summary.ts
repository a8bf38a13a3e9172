/** What `status` says about learning. It only reads: a damaged file is named, and left for the gateway to set aside. */
import { counted, sayIn } from '../rules/language.ts';
import { type Format, inspectState } from '../state/files.ts';
import { MODEL_FORMAT } from './store/model-format.ts';
import { DEFAULT_MODEL, modelPath, SELECTION_FORMAT, selectionPath, storedModelNames } from './store/models.ts';
import { findSessionLogs, MIN_SESSIONS } from './training/history-files.ts';

export interface LearningSummary {
  /** The active model, and the model steps and tool calls that it has learned from. */
  model: { name: string; steps: number; calls: number };
  /** The names of the stored models. */
  models: string[];
  /** The tools that the active model knows, most called first. */
  tools: string[];
  history: { sessions: number; needed: number; enough: boolean };
  /** Files that cannot be used. */
  problems: string[];
}

export function learningSummary(say = sayIn('en')): LearningSummary {
  const unusable: string[] = [];
  const name = peek(selectionPath(), SELECTION_FORMAT, unusable)?.name ?? DEFAULT_MODEL;
  const { steps = 0, tools = [] } = peek(modelPath(name), MODEL_FORMAT, unusable) ?? {};
  const sessions = findSessionLogs().length;
  return {
    model: { name, steps, calls: tools.reduce((sum, tool) => sum + tool.calls, 0) },
    models: storedModelNames(),
    tools: tools.sort((a, b) => b.calls - a.calls).map((tool) => tool.name),
    history: { sessions, needed: MIN_SESSIONS, enough: sessions >= MIN_SESSIONS },
    problems: unusable.map((path) =>
      say(`${path} is unreadable, damaged or in another format`, `${path} 无法读取、已损坏或格式不符`),
    ),
  };
}

export function describeLearning(
  { model, models, tools, history, problems }: LearningSummary,
  say = sayIn('en'),
): string[] {
  const { sessions, needed } = history;
  const learned = model.steps
    ? say(
        `learned from ${counted(model.steps, 'step')} with ${counted(model.calls, 'call')} of ${counted(tools.length, 'tool')}`,
        `已学习 ${model.steps} 步，含 ${tools.length} 个工具的 ${model.calls} 次调用`,
      )
    : say('nothing learned yet', '尚未学习');
  const others = models.filter((name) => name !== model.name).join(', ');
  const advice = history.enough
    ? say(`enough for train if ${needed} of them have tool calls`, `其中有 ${needed} 个含工具调用即可运行 train`)
    : say(`training needs ${needed}`, `训练需要 ${needed} 个`);
  return [
    say(`Prediction model "${model.name}": ${learned}`, `预测模型“${model.name}”：${learned}`),
    ...(others ? [say(`Other stored models: ${others}`, `其他已存模型：${others}`)] : []),
    say(`History: ${counted(sessions, 'session log')}, ${advice}`, `历史：${sessions} 个会话日志，${advice}`),
    ...problems,
  ];
}

/** Adds the path to `unusable` if the file is damaged or cannot be read. */
function peek<Data>(path: string, format: Format<Data>, unusable: string[]): Data | undefined {
  try {
    const { data, damage } = inspectState(path, format);
    if (!damage) return data;
  } catch {
    // Noted below, like a damaged file.
  }
  unusable.push(path);
  return undefined;
}
