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
 * `extras` go between `first` and `last`, and each of those later parts is left out if it would not fit.
 * The closed row runs on into the second line, so it ends in a stop.
 */
export function closedRow(first: string, last?: string, extras: readonly string[] = []): string {
  const fits = (parts: string[]) => widthOf(parts.join(' · ')) < BOX_WIDTH;
  const ending = last && fits([first, last]) ? [last] : [];
  const opening = [first];
  for (const extra of extras) if (fits([...opening, extra, ...ending])) opening.push(extra);
  const row = [...opening, ...ending].join(' · ').replace(/[.。]$/, '');
  return row + (widthOf(row) > row.length ? '。' : '.');
}
