/** Follows just enough Markdown to know whether a position is inside code or a `>` quote. */

// A line's opening (a fence with the rest of its line, a quote mark, or a blank line), an escape, or a run of backticks.
const MARKS = /\n([ \t]*(?:[-*+] +|\d+[.)] +)?)(?:(`{3,}(?![^\n`]*`)|~{3,})(.*)|(>)|\r?(?=\n))|\\?(`+)/g;

/**
 * Returns a function that takes the text since its last call and says whether the end of it is quoted.
 * An indented line is code, unless it `continuesBlock`: models indent the inner tags of a real call.
 * The first text must start with a newline, and none may end inside a run of backticks.
 */
export const createQuoteTracker = (): ((text: string, continuesBlock?: boolean) => boolean) => {
  let fence = '';
  let fenceIndent = 0;
  let span = '';
  let inQuote = false;
  let isIndented = false;
  return (text, continuesBlock) => {
    const lineStart = text.lastIndexOf('\n');
    if (lineStart >= 0) isIndented = /^\n( {4}| *\t)/.test(text.slice(lineStart));
    for (const [mark, indent = '', run = '', rest, quoteMark, backticks] of text.matchAll(MARKS)) {
      if (fence) {
        if (run.startsWith(fence) && !(indent + rest).trim() && indent.length < fenceIndent + 4) fence = '';
      } else if (backticks) {
        if (span === backticks) span = '';
        else span ||= mark === backticks ? backticks : backticks.slice(1);
      } else {
        // Spans and quotes last to the end of their paragraph.
        span = '';
        inQuote = !!quoteMark;
        fence = run;
        fenceIndent = indent.length;
      }
    }
    return inQuote || !!(fence || span) || (isIndented && !continuesBlock);
  };
};
