/** What `status` says about learning. It only reads: a damaged file is named, and left for the gateway to set aside. */
import { type Format, readText } from '../state/files.ts';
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

export function learningSummary(): LearningSummary {
  const problems: string[] = [];
  const name = peek(selectionPath(), SELECTION_FORMAT, problems)?.name ?? DEFAULT_MODEL;
  const { steps = 0, tools = [] } = peek(modelPath(name), MODEL_FORMAT, problems) ?? {};
  const sessions = findSessionLogs().length;
  return {
    model: { name, steps, calls: tools.reduce((sum, tool) => sum + tool.calls, 0) },
    models: storedModelNames(),
    tools: tools.sort((a, b) => b.calls - a.calls).map((tool) => tool.name),
    history: { sessions, needed: MIN_SESSIONS, enough: sessions >= MIN_SESSIONS },
    problems,
  };
}

export function describeLearning({ model, models, tools, history, problems }: LearningSummary): string[] {
  const learned = `learned from ${counted(model.steps, 'step')} with ${counted(model.calls, 'call')} of ${counted(tools.length, 'tool')}`;
  const others = models.filter((name) => name !== model.name);
  const advice = history.enough
    ? `enough for train if ${history.needed} of them have tool calls`
    : `training needs ${history.needed}`;
  return [
    `Model: ${model.name}, ${model.steps ? learned : 'nothing learned yet'}`,
    ...(others.length ? [`Other stored models: ${others.join(', ')}`] : []),
    `History: ${counted(history.sessions, 'session log')}, ${advice}`,
    ...problems,
  ];
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}

function peek<Data>(path: string, format: Format<Data>, problems: string[]): Data | undefined {
  try {
    const text = readText(path);
    if (text === undefined) return undefined;
    const { version, data } = JSON.parse(text);
    if (version === format.version && format.isValid(data)) return data;
  } catch {
    // Reported below, like any other file that cannot be used.
  }
  problems.push(`${path} is unreadable, damaged or in another format`);
  return undefined;
}
