/**
 * Tells repetition that someone may have asked for, such as a table, a log or a zero-filled array, from a model that
 * is stuck. A doubtful text counts as data: cutting a file costs more than letting a loop run to the token limit.
 */

/** A number in any notation (`0x00`, `0.5f`, `ff`, `h1` in an SVG path), or a constant. */
const VALUE = /\d|^([a-f]{2}|null|nil|none|nan|undefined|true|false)$/i;
const BASE64 = /^[A-Za-z\d+/\r\n]+$/;
const SENTENCE_OR_STATEMENT = /(\p{L}[.!?…]+|[。！？，]|\);?)$/u;
/** Prose also has a space after its commas, so cells that are parted like that must be single words. */
const TABLE_ROW = /^\||\S[,;\t|，]\S|^[^\s,]+(, [^\s,]+)+,?$/;
const OTHER_DATA_LINES = [
  /** JSON, or an opening tag. */
  /^(["'{}[\]]|<\w)/,
  /** YAML, or a setting. */
  /^(- )?[\w.]+(:( |$)|=)/,
  /** A log with no times in it. */
  /^(TRACE|DEBUG|INFO|WARN(ING)?|ERROR)\b/,
  /** Columns that end in a number. */
  /^[^=]* \d\w*$/,
];
const SQL_ROW = /^(insert into |\(.*\)[,;]$)/i;
/** One word, of which Chinese has up to three characters. */
const LABEL = /^([\w-]+|\p{L}{1,3})$/u;

/** `isExact` says that the text is one passage over and over, and not several in a changing order. */
export function looksLikeData(text: string, isExact: boolean): boolean {
  if (isEncoded(text) || isDrawing(text) || isMostlyValues(text)) return true;
  const lines = linesOf(text);
  if (mostly(lines, isDataLine)) return true;
  // One label over and over is a loop, but a column or list of several labels is data.
  const items = lines.length ? lines : text.split(/[,;]/).slice(1, -1);
  return !isExact && mostly(items, (item) => LABEL.test(item.trim()) || /^\s*["'{[]/.test(item));
}

export function isTable(text: string): boolean {
  return mostly(linesOf(text), (line) => TABLE_ROW.test(line) && !SENTENCE_OR_STATEMENT.test(line));
}

function isDataLine(line: string): boolean {
  if (SQL_ROW.test(line)) return true;
  return !SENTENCE_OR_STATEMENT.test(line) && [TABLE_ROW, ...OTHER_DATA_LINES].some((shape) => shape.test(line));
}

/** Base64 or a gene sequence. Small letters alone are a word that was repeated. */
function isEncoded(text: string): boolean {
  const [, secondLine = text] = text.split('\n', 2);
  return BASE64.test(text) && /[A-Z\d/]/.test(text) && secondLine.length >= 60;
}

/** Rows or a list of several marks, with hardly a letter. One mark over and over is a loop. */
function isDrawing(text: string): boolean {
  const marks = text.replace(/[\s\p{L}]/gu, '');
  const letters = text.replace(/\P{L}/gu, '');
  return marks.length > letters.length * 3 && /[\n,]/.test(text) && new Set(marks + letters).size > 1;
}

function isMostlyValues(text: string): boolean {
  const words = text.match(/[\p{L}\d]+/gu) ?? [];
  const values = words.filter((word) => VALUE.test(word) && !/\p{Script=Han}/u.test(word));
  return values.length > 0 && values.length * 2 >= words.length;
}

/** The first and the last line may be cut, and are left out. */
function linesOf(text: string): string[] {
  return text
    .split('\n')
    .slice(1, -1)
    .flatMap((line) => line.trim() || []);
}

function mostly(parts: readonly string[], fits: (part: string) => boolean): boolean {
  const distinct = [...new Set(parts)];
  return distinct.filter(fits).length * 2 > distinct.length;
}
