/** Recovers tool calls from DeepSeek's DSML markup when it arrives as text. When in doubt, text stays text. */
import { check, STRING } from './checks.ts';
import { createQuoteTracker } from './dsml-quotes.ts';

const PARSING = 'parse DSML';

export interface DsmlOptions {
  /** The tools that the request offered. A block that names another stays text. */
  tools: readonly string[];
  /** In reasoning, only a block at the very end is a call. Default: `text`. */
  channel?: 'text' | 'reasoning';
  /** A longer block is released as text. Default: 4 million characters. */
  maxHeldLength?: number;
  /** Whether a chunk without `<` skips the scanner. Off only for measuring it. Default: true. */
  fastPath?: boolean;
}

export interface DsmlCall {
  name: string;
  arguments: Record<string, unknown>;
}

/** Never throws. The text and calls do not depend on where chunks split. */
export interface DsmlFilter {
  /** Returns the text that can be shown now. */
  push(chunk: string): string;
  end(): {
    /** The rest of the text. */
    text: string;
    calls: DsmlCall[];
    /** The markup that became `calls`. Show it if you decide not to run them. */
    withheld: string;
    /** Whether the input ends in unquoted markup, sound or not. */
    endsInMarkup: boolean;
  };
}

type Parameter = [name: string, isString: boolean, value: string];

interface Block {
  /** Its text so far, kept from the output while it may still become calls. */
  held: string;
  /** Whether it has broken no rule so far. */
  sound: boolean;
  /** Whether it opened with a `calls` tag, which must then be closed too. */
  wrapped: boolean;
  /** The bars around `DSML` in its first tag. All of its tags must have the same. */
  marker: string;
  lastTag: string;
  calls: [name: string, parameters: Parameter[]][];
}

const TAG = /<(\/?) ?([｜|‖]{1,2}) ?DSML ?[｜|‖]{1,2}([^<>\n]{0,256})(>?)/g;
const MARKER_START = /^<\/? ?([｜|‖]{1,2} ?(D|DS|DSM|DSML ?)?)?$/;
const ELEMENT =
  /^ *(?:(?:tool_?|function_)(?=c))?(calls|invoke|parameter)(?: +name="([^"]+)")?(?: +string="(true|false)")? *$/;
const CALLS_END = '/calls';
const INVOKE_END = '/invoke';
const PARAMETER_END = '/parameter';
const MAY_FOLLOW: Record<string, string[]> = {
  calls: ['invoke'],
  invoke: ['parameter', INVOKE_END],
  parameter: [PARAMETER_END],
  [PARAMETER_END]: ['parameter', INVOKE_END],
  [INVOKE_END]: ['invoke', CALLS_END],
};

/**
 * Splits one whole text or reasoning block into what remains of it and the calls it held.
 *
 * @example
 * ```js
 * const leaked = 'Listing.\n\n<｜DSML｜invoke name="list">\n</｜DSML｜invoke>';
 * assert.deepEqual(parseDsml(leaked, { tools: ['list'], channel: 'text' }), {
 *   text: 'Listing.',
 *   calls: [{ name: 'list', arguments: {} }],
 * });
 * ```
 */
export const parseDsml = (text: string, options: DsmlOptions): { text: string; calls: DsmlCall[] } => {
  check(PARSING, 'text', text, STRING);
  const filter = createDsmlFilter(options);
  const shown = filter.push(text);
  const rest = filter.end();
  return { text: shown + rest.text, calls: rest.calls };
};

/**
 * The same parser for a stream. It holds back only markup, what may become markup, and the whitespace before it.
 *
 * @example
 * ```js
 * const filter = createDsmlFilter({ tools: ['list'] });
 * assert.equal(filter.push('Listing.\n<｜DS'), 'Listing.');
 * assert.equal(filter.push('ML｜invoke name="list"></｜DSML｜invoke>'), '');
 * assert.equal(filter.end().calls[0].name, 'list');
 * ```
 */
export const createDsmlFilter = ({ tools, channel, maxHeldLength = 4e6, fastPath = true }: DsmlOptions): DsmlFilter => {
  check(PARSING, 'tools', tools);
  const endsQuoted = createQuoteTracker();
  const recoveredBlocks: DsmlCall[][] = [];
  let block: Block | undefined;
  // The parameters of the call that is being read, and the one whose value is being read.
  let parameters: Parameter[] = [];
  let parameter: Parameter;
  let output = '';
  let withheld = '';
  let whitespace = '';
  let partialTag = '';
  // Markdown is only read once a tag turns up, so plain prose never pays for it.
  let unreadMarkdown = '\n';
  let endsInMarkup = false;
  // The remains of a broken block must not pass for a block without a wrapper.
  let inBrokenBlock = false;
  // After a tag inside a value there is no telling where that value ends.
  let hasLostTrack = false;

  const hold = (open: Block, text: string) => {
    open.held += text;
    open.sound &&= open.held.length <= maxHeldLength;
    if (!open.sound) {
      output += open.held;
      open.held = '';
    }
  };

  const closeBlock = (atEnd?: boolean) => {
    if (!block) return undefined;
    const { held, sound, wrapped, lastTag } = block;
    const complete = lastTag === CALLS_END || (lastTag === INVOKE_END && !wrapped);
    const recovered = complete && sound && (atEnd || channel !== 'reasoning') && decodeCalls(block);
    if (recovered) {
      recoveredBlocks.push(recovered);
      withheld += held;
    } else output += held;
    inBrokenBlock = lastTag !== CALLS_END && (inBrokenBlock || !complete);
    block = undefined;
    return recovered;
  };

  const takeText = (text: string) => {
    if (block?.lastTag === 'parameter') {
      if (block.sound) parameter[2] += text;
      return hold(block, text);
    }
    const words = whitespace.length > maxHeldLength ? text : text.trimEnd();
    if (words) {
      closeBlock();
      output += whitespace + words;
      whitespace = '';
      endsInMarkup = false;
    }
    whitespace += text.slice(words.length);
    unreadMarkdown += text;
  };

  const atQuotedTag = () => {
    const quoted = endsQuoted(`${unreadMarkdown}<`, block && block.lastTag !== CALLS_END);
    unreadMarkdown = '';
    return quoted;
  };

  const takeTag = ([raw, slash, marker = '', body = '', closed]: RegExpMatchArray) => {
    const [, element, name = '', string] = (closed && ELEMENT.exec(body)) || [];
    const tag = `${slash}${element}`;
    if (block?.lastTag === 'parameter') hasLostTrack ||= tag !== PARAMETER_END;
    else if (atQuotedTag()) return takeText(raw);
    if (block && !MAY_FOLLOW[block.lastTag]?.includes(tag)) {
      block.sound &&= block.lastTag === CALLS_END || tag === 'calls';
      closeBlock();
    }
    const wrapped = tag === 'calls';
    const sound = !hasLostTrack && (wrapped || (tag === 'invoke' && !inBrokenBlock));
    block ??= { held: '', sound, wrapped, marker, lastTag: tag, calls: [] };
    block.lastTag = tag;
    block.sound &&= marker === block.marker;
    if (tag === 'invoke') {
      block.sound &&= tools.includes(name);
      parameters = [];
      block.calls.push([name, parameters]);
    } else if (tag === 'parameter') {
      block.sound &&= !!(name && string);
      parameter = [name, string === 'true', ''];
      parameters.push(parameter);
    }
    hold(block, whitespace + raw);
    whitespace = '';
    endsInMarkup = true;
  };

  const scan = (chunk: string, atEnd?: boolean) => {
    const text = partialTag + chunk;
    let position = 0;
    let end = text.lastIndexOf('<');
    if (atEnd || !MARKER_START.test(text.slice(end))) end = text.length;
    for (const match of text.matchAll(TAG)) {
      const after = match.index + match[0].length;
      if (!atEnd && !match[4] && after === text.length) end = match.index;
      else {
        takeText(text.slice(position, match.index));
        takeTag(match);
        position = after;
      }
    }
    takeText(text.slice(position, end));
    partialTag = text.slice(end);
  };

  return {
    push(chunk) {
      if (fastPath && !partialTag && !chunk.includes('<')) takeText(chunk);
      else scan(chunk);
      const shown = output;
      output = '';
      return shown;
    },
    end() {
      const cutInMarker = /[｜‖D]/.test(partialTag);
      scan('', true);
      endsInMarkup ||= cutInMarker && !atQuotedTag();
      if (closeBlock(true)) withheld += whitespace;
      else output += whitespace;
      return { text: output, calls: recoveredBlocks.flat(), withheld, endsInMarkup };
    },
  };
};

/** Undefined if a value is not JSON or a parameter is given twice. */
const decodeCalls = (block: Block): DsmlCall[] | undefined => {
  try {
    return block.calls.map(([name, parameters]) => {
      const values = new Map(parameters.map(([key, isString, value]) => [key, isString ? value : JSON.parse(value)]));
      if (values.size < parameters.length) throw Error();
      return { name, arguments: Object.fromEntries(values) };
    });
  } catch {
    return undefined;
  }
};
