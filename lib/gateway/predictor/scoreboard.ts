/** Counts calls, guesses and hits, and sets how likely a call must be to be worth a guess. */

/** The bar is the least probability at which a guess is made. It never falls below this. */
export const LOWEST_BAR = 0.02;
/** A guess this likely hits more often than it misses, so the bar need never be higher. */
const HIGHEST_BAR = 0.5;
/** Wasted guesses that one hit pays for. */
export const WASTE_PER_HIT = 1.8;
/** The credit or debt, in wasted guesses, that is remembered. */
const MAX_BALANCE = 60;
/** The bar when there is neither credit nor debt. */
const USUAL_BAR = 0.07;
/** Every this much debt multiplies the bar by e. */
const BALANCE_SCALE = 15;
const MAX_TOOLS = 5000;

export interface Tally {
  calls: number;
  guesses: number;
  hits: number;
  /** Guesses that no call has matched. */
  waste: number;
}

export class Scoreboard {
  readonly total = emptyTally();
  readonly #tools = new Map<string, Tally>();
  readonly #wastePerHit: number;
  #balance = 0;

  constructor(wastePerHit = WASTE_PER_HIT) {
    this.#wastePerHit = wastePerHit;
  }

  /** The bar. It falls while hits pay for the wasted guesses, and rises when they do not. */
  get leastProbability(): number {
    return Math.min(HIGHEST_BAR, Math.max(LOWEST_BAR, USUAL_BAR * Math.exp(-this.#balance / BALANCE_SCALE)));
  }

  countGuess(tool: string): void {
    for (const tally of this.#talliesOf(tool)) {
      tally.guesses++;
      tally.waste++;
    }
    this.#earn(-1);
  }

  countCall(tool: string, wasGuessed: boolean): void {
    for (const tally of this.#talliesOf(tool)) {
      tally.calls++;
      tally.hits += Number(wasGuessed);
      tally.waste -= Number(wasGuessed);
    }
    if (wasGuessed) this.#earn(1 + this.#wastePerHit);
  }

  report(): Tally & { tools: Record<string, Tally> } {
    return structuredClone({ ...this.total, tools: Object.fromEntries(this.#tools) });
  }

  #earn(amount: number): void {
    this.#balance = Math.min(MAX_BALANCE, Math.max(-MAX_BALANCE, this.#balance + amount));
  }

  #talliesOf(tool: string): Tally[] {
    const tally = this.#tools.get(tool) ?? emptyTally();
    if (this.#tools.size < MAX_TOOLS) this.#tools.set(tool, tally);
    return [this.total, tally];
  }
}

function emptyTally(): Tally {
  return { calls: 0, guesses: 0, hits: 0, waste: 0 };
}
