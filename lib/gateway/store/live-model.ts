/** The model that a running gateway learns into: it is saved as it learns, and swapped on request. */
import { readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../../rules/values.ts';
import { readState, writeState } from '../../state/files.ts';
import { withLock } from '../../state/lock.ts';
import { emptyModel, type Model, mergeInto } from '../predictor/model.ts';
import { decodeModel, encodeModel, MODEL_FORMAT, type StoredModel } from './model-format.ts';
import { DEFAULT_MODEL, modelPath, modelsFolder, type Report, readSelection, selectModel } from './models.ts';

/** The most learning that `kill -9` can cost. */
const SAVE_DELAY_MS = 1000;
const ABANDONED_DRAFT_MS = 60_000;

/** Trouble with the disk is reported and learning goes on in memory. Only the two swaps throw. */
export class LiveModel {
  name = DEFAULT_MODEL;
  model: Model = emptyModel();
  /** The file as we last read or wrote it. Whatever differs from this is someone's unmerged learning. */
  #base: StoredModel | undefined;
  #timer: NodeJS.Timeout | undefined;
  readonly #report: Report;

  constructor(report: Report) {
    this.#report = report;
    try {
      this.name = readSelection(report).name;
      this.#use(this.name, readState(modelPath(this.name), MODEL_FORMAT, report));
    } catch (error) {
      report(`could not load the model ${this.name}: ${messageOf(error)}`);
    }
    // A first save fixes the salt, so that gateways which start together can merge their tables.
    if (!this.#base) this.save();
  }

  saveSoon(): void {
    this.#timer ??= setTimeout(() => this.save(), SAVE_DELAY_MS).unref();
  }

  save(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (this.model.steps === this.#base?.steps) return;
    const path = modelPath(this.name);
    try {
      withLock(path, () => {
        removeAbandonedDrafts();
        this.#absorb(readState(path, MODEL_FORMAT, this.#report));
        const stored = encodeModel(this.model);
        writeState(path, MODEL_FORMAT, stored);
        this.#base = stored;
      });
    } catch (error) {
      this.#report(`could not save the model ${this.name}: ${messageOf(error).replace(/\.[\w-]+\.tmp/, '')}`);
    }
  }

  /** Takes up the active model, if `train` or `switch-model` has chosen another. */
  applyPending(): void {
    const { name } = readSelection(this.#report);
    if (name === this.name) return;
    const stored = readState(modelPath(name), MODEL_FORMAT, this.#report);
    if (!stored) throw new Error(`the active model ${name} is missing or was set aside, so ${this.name} stays in use`);
    this.save();
    this.#use(name, stored);
  }

  switchTo(name: string): void {
    selectModel(name, this.#report);
    this.applyPending();
  }

  #use(name: string, stored: StoredModel | undefined): void {
    if (stored) this.model = decodeModel(stored);
    this.#base = stored;
    this.name = name;
  }

  /** Takes in what other gateways saved. */
  #absorb(stored: StoredModel | undefined): void {
    if (!stored || stored.checksum === this.#base?.checksum) return;
    const theirs = decodeModel(stored);
    if (theirs.salt === this.model.salt) {
      mergeInto(this.model, theirs, this.#base ? decodeModel(this.#base) : emptyModel(theirs.salt));
    } else if (theirs.steps >= this.model.steps || this.#base) {
      // Tables with different salts cannot be merged. A file put in place of ours wins, as does a better-trained one.
      if (this.model.steps) this.#report(`the model ${this.name} was replaced on disk; using that one`);
      this.model = theirs;
    }
    this.#base = stored;
  }
}

/** A process killed in mid-save leaves its draft behind. */
function removeAbandonedDrafts(): void {
  for (const file of readdirSync(modelsFolder()).filter((name) => name.endsWith('.tmp'))) {
    const path = join(modelsFolder(), file);
    const modified = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
    if (Date.now() - modified > ABANDONED_DRAFT_MS) rmSync(path, { force: true });
  }
}
