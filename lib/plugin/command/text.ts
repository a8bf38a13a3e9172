/** Fits text to the web UI, which shows an answer in a monospace box and only its first line while that is closed. */

const BOX_WIDTH = 90;
const NAMES_SHOWN = 200;

/** In columns. Chinese characters take two. */
export function widthOf(text: string): number {
  return text.length + (text.match(/[\u2e80-\uffef]/g)?.length ?? 0);
}

/** Breaks a line at its spaces, and indents what follows a break. */
export function wrap(line: string): string[] {
  const indent = /^ */.exec(line)?.[0] ?? '';
  if (widthOf(line) <= BOX_WIDTH) return [line];
  const [first = '', ...words] = line.trimStart().split(' ');
  const lines = [indent + first];
  for (const word of words) {
    const longer = `${lines.at(-1)} ${word}`;
    if (widthOf(longer) <= BOX_WIDTH) lines[lines.length - 1] = longer;
    else lines.push(`${indent}  ${word}`);
  }
  return lines;
}

/** A label and the tools' names, or no line if there are no tools. */
export function listing(label: string, tools: readonly { shortName: string }[], indent = '  '): string[] {
  const names = tools.slice(0, NAMES_SHOWN).map(({ shortName }) => shortName);
  if (tools.length > names.length) names.push(`(+${tools.length - names.length})`);
  return tools.length ? wrap(`${indent}${label} ${names.join(' ')}`) : [];
}

/**
 * The parts that matter most come first, and later ones are left out if they would not fit. The closed row runs on
 * into the second line, so it ends in a stop, which is kept apart from a command so that nobody copies it.
 */
export function closedRow([first = '', ...others]: readonly string[]): string {
  const row = others.reduce(
    (text, part) => (widthOf(`${text} · ${part}`) < BOX_WIDTH ? `${text} · ${part}` : text),
    first,
  );
  if (/slipstream [^·]*$/.test(row)) return `${row} ·`;
  return /[.。]$/.test(row) ? row : row + (widthOf(row) > row.length ? '。' : '.');
}
