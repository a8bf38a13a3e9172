/** Finds a call that ends a response as plain XML or JSON text. Such a call is never run: the model is asked for it. */
import { parseArguments } from '../calls.ts';
import { isRecord } from '../values.ts';
import { announcesCall } from './announcements/index.ts';
import type { Tool } from './arguments.ts';

/** The tool that a written name means, if there is one. */
type FindTool = (name: string) => Tool | undefined;

/** How the formats of various model families open a call. The group is the tool's name. */
const TAGGED_CALL = new RegExp(
  [
    /<(?:\w{1,20}:)?(?:invoke|tool_call|tool_use|tool|function_call|function)(?: \w{1,20}="[^"\n]{0,80}")? name=["']([^"'\n]{1,128})["']/,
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
/** Other openings, such as `<workflow>` or `<tool name="grep">`, may also start an ordinary XML document. */
const OPENS_ONLY_CALLS = /invoke|call|tool_use|function=/;
/** A tag, then at most a few words, such as "Waiting for the result." A lone tag within a sentence is no call. */
const ENDS_IN_CALL = />$|<\/[^<>]{1,40}>\n[^`<>]{0,40}$|\n<\w*:?parameter[^<>]*>[^<>]*$/;
const JSON_START =
  /(?:^|(?<=[:：.。] ?))(?:```(?:json)?\n)?(?=\[?\s{0,9}\{\s{0,9}"(?:name|tool|tool_name|tool_calls|function|type|id|arguments)")/m;
/** `read{"file_path": "a"}` or `read({"file_path": "a"})`, at the start of a line or a sentence. */
const NAME_BEFORE_JSON = /(?:^|(?<=[:：。]|[.:] ))([\w.-]{1,128})[( \n]?(?=\{\s{0,9}")/m;
const INTRODUCES_EXAMPLE = /example|e\.g\.|format|syntax|looks? like|like this|such as|would|例如|示例|格式|比如/i;
const MAX_CANDIDATES = 50;

/** The text of the call, if the response ends in one that names a tool and is not shown as an example. */
export function writtenCall(response: string, findTool: FindTool): string | undefined {
  const text = response.trimEnd();
  const start = taggedCallStart(text, findTool) ?? jsonCallStart(text, findTool) ?? namedJsonStart(text, findTool);
  if (start === undefined) return undefined;
  const before = text.slice(0, start);
  if (isQuotedAfter(before)) return undefined;
  const leadIn = before.replace(/<[^<>\n]{1,40}>/g, '').trimEnd();
  const isExample = INTRODUCES_EXAMPLE.test(leadIn.slice(leadIn.lastIndexOf('\n') + 1));
  // A fence is how an answer shows JSON, so a fenced call counts only alone or after an announcement.
  const mayBeShown = isExample || (text.endsWith('```') && !!leadIn);
  return !mayBeShown || announcesCall(leadIn) ? text.slice(start) : undefined;
}

/** Whether what follows this text stands in a code fence, a code span, indented code or a `>` quote. */
function isQuotedAfter(before: string): boolean {
  const linePrefix = before.slice(before.lastIndexOf('\n') + 1);
  const isInsideWrapper = /<[^<>\n]{1,40}>$/.test(before.trimEnd().slice(-50));
  const isInFence = (before.match(/^ {0,3}(```|~~~)/gm)?.length ?? 0) % 2 === 1;
  return isInFence || /^ *>|`$/.test(linePrefix) || (/^( {4}|\t)/.test(linePrefix) && !isInsideWrapper);
}

function taggedCallStart(text: string, findTool: FindTool): number | undefined {
  let candidates = 0;
  for (const match of text.matchAll(TAGGED_CALL)) {
    const call = text.slice(match.index);
    const tool = findTool(match.slice(1).join(''));
    const isCall = tool && (OPENS_ONLY_CALLS.test(match[0]) || namesParameter(call.slice(match[0].length), tool));
    if (isCall && ENDS_IN_CALL.test(call.slice(-200))) return match.index;
    if (++candidates === MAX_CANDIDATES) break;
  }
  return undefined;
}

function jsonCallStart(text: string, findTool: FindTool): number | undefined {
  const match = /[}\]`]$/.test(text.slice(-1)) && JSON_START.exec(text);
  if (!match) return undefined;
  const json = text.slice(match.index + match[0].length).replace(/```$/, '');
  // Several calls may stand one to a line.
  const lastLine = json.slice(json.lastIndexOf('\n') + 1);
  return [json, lastLine].some((part) => isJsonCall(parseArguments(part), findTool)) ? match.index : undefined;
}

function namedJsonStart(text: string, findTool: FindTool): number | undefined {
  const match = /\}\)?$/.test(text.slice(-2)) && NAME_BEFORE_JSON.exec(text);
  if (!match) return undefined;
  const tool = findTool(match[1] ?? '');
  const json = text.slice(match.index + match[0].length).replace(/\)$/, '');
  return tool && isRecord(parseArguments(json)) && namesParameter(json, tool) ? match.index : undefined;
}

function isJsonCall(value: unknown, findTool: FindTool): boolean {
  const [first] = [isRecord(value) ? (value.tool_calls ?? value) : value].flat();
  const call = isRecord(first) && isRecord(first.function) ? first.function : first;
  if (!isRecord(call)) return false;
  const name = call.name ?? call.tool ?? call.tool_name ?? call.function;
  const tool = typeof name === 'string' && findTool(name);
  if (!tool) return false;
  const args = call.arguments ?? call.parameters ?? call.input ?? call.args ?? call.params;
  // With the arguments beside the name, only their keys tell a call from a record about the tool.
  if (args === undefined) return 'tool' in call && namesParameter(JSON.stringify(call), tool);
  // A tool's definition has a name and parameters too, and is told apart by its description.
  return !('description' in call);
}

/** Whether the markup has one of the tool's parameters as a tag or a key. */
function namesParameter(markup: string, { parameters: { properties } }: Tool): boolean {
  const names = Object.keys(isRecord(properties) ? properties : {});
  // Any document may have these two, whatever it is about.
  const telling = names.filter((name) => name !== 'name' && name !== 'description');
  return telling.some((name) => markup.includes(`<${name}>`) || markup.includes(`"${name}"`));
}
