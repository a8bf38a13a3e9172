/** What the rules of each language are given, and the notation of their word lists. */

/** The end of a response, in lower case, without emphasis, and with each code span as the word "code". */
export interface Ending {
  /** The last few hundred characters. */
  words: string;
  paragraph: string;
  sentence: string;
  /** Something besides the sentence shows that a call was meant: "one moment", or the tags of a lost call. */
  isCallExpected: boolean;
}

/** A pattern for any of these words, which are parted by spaces. `_` stands for a space within one of them. */
export const oneOf = (words: string): string => `(?:${words.trim().replace(/\s+/g, '|').replaceAll('_', ' ')})`;
