/** Follows just enough Markdown to know whether a position is inside code or a `>` quote. */
/**
 * Returns a function that takes the text since its last call and says whether the end of it is quoted.
 * An indented line is code, unless it `continuesBlock`: models indent the inner tags of a real call.
 * The first text must start with a newline, and none may end inside a run of backticks.
 */
export declare const createQuoteTracker: () => ((text: string, continuesBlock?: boolean) => boolean);
