/** Remembers what a pure function of a text gave, for work that every session repeats for every tool. */

const MAX_CHARACTERS = 8e6;

/** It forgets everything once the texts that it holds pass a bound. */
export function memoized<Value>(compute: (text: string) => Value): (text: string) => Value {
  const values = new Map<string, Value>();
  let characters = 0;
  return (text) => {
    const known = values.get(text);
    if (known !== undefined) return known;
    characters += text.length;
    if (characters > MAX_CHARACTERS) {
      values.clear();
      characters = text.length;
    }
    const value = compute(text);
    values.set(text, value);
    return value;
  };
}
