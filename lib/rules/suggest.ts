/** Names the likeliest intended names after a typo. */

/** The three candidates that share the most letter pairs with `wrong`, as a list for a message. */
export function nearestNames(wrong: string, candidates: Iterable<string>): string {
  const wanted = letterPairs(wrong.slice(0, 200));
  const scored = [...candidates].map((name) => {
    const pairs = letterPairs(name);
    return { name, likeness: [...pairs].filter((pair) => wanted.has(pair)).length / (pairs.size + wanted.size) };
  });
  const nearest = scored.sort((a, b) => b.likeness - a.likeness).slice(0, 3);
  return nearest.map(({ name }) => name).join(', ') || 'none';
}

function letterPairs(name: string): Set<string> {
  const padded = ` ${name.toLowerCase()} `;
  return new Set(Array.from({ length: padded.length - 1 }, (_, start) => padded.slice(start, start + 2)));
}
