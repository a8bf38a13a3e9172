/** Follows just enough Markdown to know whether a position is inside a code fence, a code span or a `>` quote. */
/**
 * Returns a function that takes the text since its last call and says whether the end of it is quoted.
 * The first text must start with a newline, and none may end inside a run of backticks.
 */
export declare function createQuoteTracker(): (text: string) => boolean;
