/** The live model of a gateway: the stored one that is active, swapped when `train` or `switch-model` picks another. */
import { messageOf } from '../../rules/values.ts';
import type { Model } from '../predictor/model.ts';
import { LiveModel } from './live-model.ts';
import { DEFAULT_MODEL, modelPath, type Report, readModel, readSelection, selectModel } from './models.ts';

/** Only the two swaps throw, and then the model in use stays. */
export class ActiveModel {
  live: LiveModel;
  readonly #report: Report;

  constructor(report: Report) {
    let name = DEFAULT_MODEL;
    try {
      name = readSelection(report).name;
    } catch (error) {
      report(`could not tell which model is active: ${messageOf(error)}`);
    }
    this.live = new LiveModel(modelPath(name), report);
    this.#report = report;
  }

  get model(): Model {
    return this.live.model;
  }

  /** Takes up the active model, if another has been chosen since this one was loaded. */
  applyPending(): void {
    const { name } = readSelection(this.#report);
    if (name === this.live.name) return;
    if (!readModel(name, this.#report)) {
      throw new Error(`the active model ${name} is missing or was set aside, so ${this.live.name} stays in use`);
    }
    this.live.save();
    this.live = new LiveModel(modelPath(name), this.#report);
  }

  switchTo(name: string): void {
    selectModel(name, this.#report);
    this.applyPending();
  }
}
