/** Tells markup that the model only repeats, from a file, a page or the user, from a call that it wrote itself. */

const MAX_CALLS = 20;
const MAX_PIECES = 20;
const BEFORE_CALL = /(?=<[^<>\n/]{0,12}invoke)/;
const BETWEEN_PIECES = /\n|(?<=>)[ \t]*(?=<)/;

/**
 * Whether one source holds all of one call in the markup. It is compared line by line, since a file that was read
 * has a number before each line.
 */
export function isQuotation(markup: string, sources: readonly string[]): boolean {
  const [beforeCalls = '', ...calls] = markup.split(BEFORE_CALL, MAX_CALLS);
  const startsWithCall = markup.search(BEFORE_CALL) === 0;
  const candidates = (calls.length && !startsWithCall ? calls : [beforeCalls, ...calls]).map(piecesOf);
  return sources
    .map(withoutSpelling)
    .some((source) => candidates.some((pieces) => pieces.length && pieces.every((piece) => source.includes(piece))));
}

/** The wrapper round the calls is left out: a model that repeats a bare call may add one. */
function piecesOf(call: string): string[] {
  const pieces = call.split(BETWEEN_PIECES, MAX_PIECES).map(withoutSpelling);
  return pieces.filter((piece) => piece && !/^<\/DSML\w*calls>$/.test(piece));
}

/** Drops what may differ between a source and its copy: spaces, the style of the bars, and JSON's escapes. */
function withoutSpelling(text: string): string {
  return text.replace(/\\[nrt]|[\s\\｜|‖]/g, '');
}
