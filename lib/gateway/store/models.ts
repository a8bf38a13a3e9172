/** The stored models, one file each, and the file that says which is active. */
import { existsSync, readdirSync } from 'node:fs';
import { sayIn } from '../../rules/language.ts';
import { isRecord } from '../../rules/values.ts';
import { type Format, readState, statePath, writeState } from '../../state/files.ts';
import { withLock } from '../../state/lock.ts';
import { emptyModel, type Model } from '../predictor/model.ts';
import { decodeModel, encodeModel, MODEL_FORMAT } from './model-format.ts';

export type Report = (line: string) => void;

export interface Selection {
  name: string;
  /** What `switch-model` goes back to. */
  previous?: string;
}

/** The model that is active until another is chosen. */
export const DEFAULT_MODEL = 'online';

export const SELECTION_FORMAT: Format<Selection> = {
  version: 1,
  isValid: (data): data is Selection =>
    isRecord(data) && isModelName(data.name) && (data.previous === undefined || isModelName(data.previous)),
};

export const selectionPath = () => statePath('active-model.json');
const modelsFolder = () => statePath('models');
export const modelPath = (name: string) => statePath('models', `${name}.json`);

export function readSelection(report: Report): Selection {
  return readState(selectionPath(), SELECTION_FORMAT, report) ?? { name: DEFAULT_MODEL };
}

/** Makes a stored model the active one. Throws, changing nothing, if it is not stored or cannot be used. */
export function selectModel(name: string, report: Report, say = sayIn('en')): void {
  const stored = storedModelNames();
  // The default model has no file until a gateway has run, and going back to it must work all the same.
  if (name === DEFAULT_MODEL && !stored.includes(name)) {
    withLock(modelPath(name), () => readModel(name, report) ?? writeModel(name, emptyModel()));
  } else if (!stored.includes(name)) {
    const [wanted, names] = [JSON.stringify(name), stored.join(', ')];
    throw new Error(
      say(
        `no stored model is named ${wanted}; stored: ${names || 'none'}`,
        `没有名为 ${wanted} 的模型；已存模型：${names || '无'}`,
      ),
    );
  }
  if (!readModel(name, report)) {
    throw new Error(
      say(
        `the model ${name} is damaged or in another format, and was set aside`,
        `模型 ${name} 已损坏或格式不符，已被移到一旁`,
      ),
    );
  }
  const active = readSelection(report).name;
  if (active !== name) writeState(selectionPath(), SELECTION_FORMAT, { name, previous: active });
}

export function storedModelNames(): string[] {
  const files = existsSync(modelsFolder()) ? readdirSync(modelsFolder()) : [];
  return files
    .flatMap((file) => (file.endsWith('.json') ? file.slice(0, -'.json'.length) : []))
    .filter(isModelName)
    .sort();
}

export function readModel(name: string, report: Report): Model | undefined {
  const stored = readState(modelPath(name), MODEL_FORMAT, report);
  return stored && decodeModel(stored);
}

export function writeModel(name: string, model: Model): void {
  writeState(modelPath(name), MODEL_FORMAT, encodeModel(model));
}

function isModelName(name: unknown): name is string {
  return typeof name === 'string' && /^\w[\w.-]{0,99}$/.test(name);
}
