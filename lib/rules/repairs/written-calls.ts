/** Finds a call that ends a response as plain XML or JSON text. Such a call is never run: the model is asked for it. */
import { parseArguments } from '../calls.ts';
import { isRecord } from '../values.ts';
import { announcesCall } from './announcements.ts';

/** How the formats of various model families open a call. The group is the tool's name. */
const TAGGED_CALL = new RegExp(
  [
    /<(?:\w{1,20}:)?(?:invoke|tool_call|tool_use|tool|function_call|function) name=["']([^"'\n]{1,128})["']/,
    /<function=([^>\s]{1,128})>/,
    /<(?:tool_call|tool_use|function_call)>\s{0,9}(?:\{\s{0,9}"name": ?"|<(?:tool_)?name>)?([\w.-]{1,128})/,
    /<｜tool▁call▁begin｜>(?:function<｜tool▁sep｜>)?([\w.-]{1,128})/,
    /<\|tool_call_begin\|>\s?([\w.-]{1,128})/,
    /^<([\w-]{1,128})>(?=\s{0,9}<\w)/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'gm',
);
/** A tag, then at most a few words, such as "Waiting for the result." A lone tag within a sentence is no call. */
const ENDS_IN_CALL = />$|<\/[^<>]{1,40}>\n[^`<>]{0,40}$|\n<\w*:?parameter[^<>]*>[^<>]*$/;
const JSON_START =
  /(?:^|(?<=[:：.。] ?))(?:```(?:json)?\n)?(?=\[?\s{0,9}\{\s{0,9}"(?:name|tool|tool_name|tool_calls|function|type|id|arguments)")/m;
const INTRODUCES_EXAMPLE = /example|e\.g\.|format|syntax|looks? like|like this|such as|would|例如|示例|格式|比如/i;
const MAX_CANDIDATES = 50;

/** The text of the call, if the response ends in one that names a tool and is not shown as an example. */
export function writtenCall(response: string, isTool: (name: string) => boolean): string | undefined {
  const text = response.trimEnd();
  const start = taggedCallStart(text, isTool) ?? jsonCallStart(text, isTool);
  if (start === undefined) return undefined;
  const before = text.slice(0, start);
  const linePrefix = before.slice(before.lastIndexOf('\n') + 1);
  const isInsideWrapper = /<[^<>\n]{1,40}>$/.test(before.trimEnd().slice(-50));
  const isInFence = (before.match(/^ {0,3}(```|~~~)/gm)?.length ?? 0) % 2 === 1;
  const isQuoted = isInFence || /^ *>|`$/.test(linePrefix) || (/^( {4}|\t)/.test(linePrefix) && !isInsideWrapper);
  const leadIn = before.replace(/<[^<>\n]{1,40}>/g, '').trimEnd();
  const isExample = INTRODUCES_EXAMPLE.test(leadIn.slice(leadIn.lastIndexOf('\n') + 1));
  // A fence is how an answer shows JSON, so a fenced call counts only alone or after an announcement.
  const needsAnnouncing = isQuoted || isExample || (text.endsWith('```') && !!leadIn);
  return !needsAnnouncing || (!isQuoted && announcesCall(leadIn)) ? text.slice(start) : undefined;
}

function taggedCallStart(text: string, isTool: (name: string) => boolean): number | undefined {
  let candidates = 0;
  for (const match of text.matchAll(TAGGED_CALL)) {
    const call = text.slice(match.index);
    if (isTool(match.slice(1).join('')) && ENDS_IN_CALL.test(call.slice(-200))) return match.index;
    if (++candidates === MAX_CANDIDATES) break;
  }
  return undefined;
}

function jsonCallStart(text: string, isTool: (name: string) => boolean): number | undefined {
  const match = /[}\]`]$/.test(text.slice(-1)) && JSON_START.exec(text);
  if (!match) return undefined;
  const json = text.slice(match.index + match[0].length).replace(/```$/, '');
  // Several calls may stand one to a line.
  const isCall = [json, json.slice(json.lastIndexOf('\n') + 1)].some((part) => namesTool(parseArguments(part), isTool));
  return isCall ? match.index : undefined;
}

function namesTool(value: unknown, isTool: (name: string) => boolean): boolean {
  const [first] = [isRecord(value) ? (value.tool_calls ?? value) : value].flat();
  const call = isRecord(first) && isRecord(first.function) ? first.function : first;
  // A tool's definition has a name and parameters too, and is told apart by its description.
  if (!isRecord(call) || 'description' in call) return false;
  const name = call.name ?? call.tool ?? call.tool_name ?? call.function;
  const args = call.arguments ?? call.parameters ?? call.input ?? call.args ?? call.params;
  return typeof name === 'string' && (args !== undefined || 'tool' in call) && isTool(name);
}
