/** A model that a running process learns into. It is saved as it learns, and merged with what other processes saved. */
import { readdirSync, rmSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { messageOf } from '../../rules/values.ts';
import { readState } from '../../state/files.ts';
import { updateState } from '../../state/update.ts';
import { emptyModel, type Model, mergeInto } from '../predictor/model.ts';
import { decodeModel, encodeModel, MODEL_FORMAT, type StoredModel } from './model-format.ts';
import type { Report } from './models.ts';

/** The most learning that `kill -9` can cost. */
const SAVE_DELAY_MS = 1000;
const ABANDONED_DRAFT_MS = 60_000;

/** Nothing here throws: trouble with the disk is reported, and learning goes on in memory. */
export class LiveModel {
  readonly name: string;
  model: Model = emptyModel();
  readonly #path: string;
  readonly #report: Report;
  /** The file as we last read or wrote it. Whatever differs from this is someone's unmerged learning. */
  #lastStored: StoredModel | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(path: string, report: Report) {
    this.name = basename(path, '.json');
    this.#path = path;
    this.#report = report;
    try {
      this.#absorb(readState(path, MODEL_FORMAT, report));
    } catch (error) {
      report(`could not load the model ${this.name}: ${messageOf(error)}`);
    }
    // A first save fixes the salt, so that processes which start together can merge their tables.
    this.save();
  }

  saveSoon(): void {
    this.#timer ??= setTimeout(() => this.save(), SAVE_DELAY_MS).unref();
  }

  save(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (this.model.steps === this.#lastStored?.steps) return;
    try {
      this.#lastStored = updateState(this.#path, MODEL_FORMAT, this.#report, (stored) => {
        removeAbandonedDrafts(dirname(this.#path));
        this.#absorb(stored);
        return encodeModel(this.model);
      });
    } catch (error) {
      // Each draft has a new name, which would make one lasting failure look like many.
      this.#report(`could not save the model ${this.name}: ${messageOf(error).replace(/\.[\w-]+\.tmp/, '')}`);
    }
  }

  /** Takes in what other processes saved. */
  #absorb(stored: StoredModel | undefined): void {
    if (!stored || stored.checksum === this.#lastStored?.checksum) return;
    const theirs = decodeModel(stored);
    if (theirs.salt === this.model.salt) {
      mergeInto(this.model, theirs, this.#lastStored ? decodeModel(this.#lastStored) : emptyModel(theirs.salt));
    } else if (theirs.steps >= this.model.steps || this.#lastStored) {
      // Tables with different salts cannot be merged. A file put in place of ours wins, as does a better-trained one.
      if (this.model.steps) this.#report(`the model ${this.name} was replaced on disk; using that one`);
      this.model = theirs;
    }
    this.#lastStored = stored;
  }
}

/** A process killed in mid-save leaves its draft behind. */
function removeAbandonedDrafts(folder: string): void {
  for (const file of readdirSync(folder).filter((name) => name.endsWith('.tmp'))) {
    const path = join(folder, file);
    const modified = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
    if (Date.now() - modified > ABANDONED_DRAFT_MS) rmSync(path, { force: true });
  }
}
