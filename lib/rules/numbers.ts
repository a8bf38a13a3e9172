/** Sums over lists of any length, which spreading into `Math.max` cannot take. */

export function sum(amounts: readonly number[]): number {
  return amounts.reduce((total, amount) => total + amount, 0);
}

/** Zero if no amount is above it. */
export function largest(amounts: readonly number[]): number {
  return amounts.reduce((most, amount) => Math.max(most, amount), 0);
}
