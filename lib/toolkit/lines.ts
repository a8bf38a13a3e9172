/** Cuts a stream of text into lines, as MCP over stdio frames its messages. */

/**
 * Returns a function to feed decoded text to. Unlike `readline`, it stops holding a line that passes `maxLength`:
 * `onTooLong` is called once and that line is dropped. Feed a newline to flush a last line that has none.
 *
 * @example
 * ```js
 * const lines = [];
 * const feed = splitLines((line) => lines.push(line), () => lines.push('too long'), 5);
 * for (const text of ['on', 'e\nseventeen\ntw', 'o\n']) feed(text);
 * assert.deepEqual(lines, ['one', 'too long', 'two']);
 * ```
 */
export const splitLines = (
  onLine: (line: string) => void,
  onTooLong: () => void,
  maxLength: number,
): ((text: string) => void) => {
  let line = '';
  return (text) =>
    text.split('\n').forEach((piece, followsNewline) => {
      if (followsNewline) {
        if (line.length <= maxLength) onLine(line);
        line = '';
      }
      if (line.length > maxLength) return;
      line += piece;
      if (line.length > maxLength) onTooLong();
    });
};
