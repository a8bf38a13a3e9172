// A scripted DeepSeek endpoint on loopback.
//
// A script is a list of responses. A response is one item or a list of items, sent in order:
//   'text'   call(name, args)   { reasoning }   { finish: 'length' }   { raw: 'an SSE line', or a frame }
//   { status, message, retryAfter } for an HTTP failure   { pauseMs }   a function, which is awaited before going on
// and, for broken responses:
//   { cut: true } or { end: 'close' } closes with no [DONE]; `end` may also be 'done', 'silent' or 'keep-alive'
//   { abort: true } resets the socket   { loop: { channel, pieces, shuffle, chars } } repeats until the client leaves
//   a call's `id` replaces the usual one, and its `later` is sent as the id and name of every delta but the first
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { endBadly, historyFault, sendLoop } from './broken-responses.js';

const CHARACTERS_PER_TOKEN = 4;
/** The tags around a call. With its name and short arguments, a call then takes about 40 tokens, as real ones do. */
const MARKUP_TOKENS = 21;

export const call = (name, args = {}) => ({ name, args });

export const textOf = ({ content }) =>
  Array.isArray(content) ? content.map((part) => part.text ?? `[${part.type}]`).join('') : content;

/** `pace` is `{ firstTokenMs, tokensPerSecond }`. Without it, responses are sent at once. */
export async function startModel(pace) {
  const scripts = new Map();
  const strictness = new Map();
  const lastPrompts = new Map();
  let callCount = 0;

  async function respond(request, response) {
    const body = await json(request);
    const prompt =
      body.tools && body.messages.findLast((message) => message.role === 'user' && scripts.has(textOf(message)));
    const script = prompt && scripts.get(textOf(prompt));
    const record = {
      body,
      session: request.headers['x-deepseek-harness-session-id'],
      start: Date.now(),
      callsDoneAt: [],
    };
    const fault = script && historyFault(body.messages, strictness.get(textOf(prompt)));
    if (fault) return response.writeHead(400).end(JSON.stringify({ error: { message: fault } }));
    const items = script ? [script.responses[script.requests.push(record) - 1] ?? 'Done.'].flat() : ['Untitled'];
    const usage = usageOf(body, script ? record.session : undefined);
    if (script?.forget) record.body = undefined;
    if (items[0]?.status) {
      response.writeHead(items[0].status, items[0].retryAfter ? { 'retry-after': items[0].retryAfter } : {});
      return response.end(JSON.stringify({ error: { message: items[0].message ?? 'scripted failure' } }));
    }
    response.writeHead(200, { 'content-type': 'text/event-stream' }).flushHeaders();
    const send = (chunk) => response.write(`data: ${JSON.stringify(chunk)}\n\n`);
    const startedAt = performance.now();
    const stream = async (text, toDelta) => {
      const size = pace && script ? CHARACTERS_PER_TOKEN : Math.max(7, text.length / 50);
      for (let start = 0; start === 0 || start < text.length; start += size) {
        // Each token has a due time, so late timers do not add up.
        const due =
          pace && script ? startedAt + pace.firstTokenMs + (usage.completion_tokens * 1000) / pace.tokensPerSecond : 0;
        if (due > performance.now()) await sleep(due - performance.now());
        usage.completion_tokens++;
        send({ choices: [{ delta: toDelta(text.slice(start, start + size), start === 0) }] });
      }
    };
    const sendFinish = (reason) => send({ choices: [{ delta: {}, finish_reason: reason }], usage });
    let finish;
    let index = 0;
    for (const item of items) {
      if (typeof item === 'function') await item(record);
      else if (typeof item === 'string') await stream(item, (content) => ({ content }));
      else if (item.reasoning) await stream(item.reasoning, (text) => ({ reasoning_content: text }));
      else if (item.finish) finish = item.finish;
      else if (item.pauseMs) await sleep(item.pauseMs);
      else if (typeof item.raw === 'string') response.write(`data: ${item.raw}\n\n`);
      else if (item.raw) send(item.raw);
      else if (item.loop) await sendLoop(item.loop, send, response, record);
      else if (item.cut || item.end || item.abort) {
        if (finish) sendFinish(finish);
        return endBadly(item, response);
      } else {
        usage.completion_tokens += MARKUP_TOKENS + Math.ceil(item.name.length / CHARACTERS_PER_TOKEN);
        const first = { id: 'id' in item ? item.id : `call_${++callCount}`, name: item.name };
        await stream(typeof item.args === 'string' ? item.args : JSON.stringify(item.args), (text, isFirst) => {
          const { id, name } = isFirst ? first : { id: item.later, name: item.later };
          return { tool_calls: [{ index, id, function: { name, arguments: text } }] };
        });
        record.callsDoneAt[index++] = Date.now();
      }
    }
    sendFinish(finish ?? (index ? 'tool_calls' : 'stop'));
    record.end = Date.now();
    response.end('data: [DONE]\n\n');
  }

  /** A prefix cache: what this request shares with the session's last one, tools first, counts as a hit. */
  function usageOf({ tools, messages }, session) {
    const parts = [tools, ...messages].map((part) => JSON.stringify(part) ?? '');
    const last = lastPrompts.get(session) ?? [];
    const firstNew = parts.findIndex((part, position) => part !== last[position]);
    if (session) lastPrompts.set(session, parts);
    const tokens = (list) => Math.ceil(list.reduce((sum, part) => sum + part.length, 0) / CHARACTERS_PER_TOKEN);
    const cached = tokens(firstNew < 0 ? parts : parts.slice(0, firstNew));
    return { prompt_tokens: tokens(parts), prompt_cache_hit_tokens: cached, completion_tokens: 0 };
  }

  const server = createServer((request, response) =>
    respond(request, response).catch((error) => response.destroy(error)),
  );
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    /** Refuses that conversation with a 400 if its history has this fault: 'json', 'ids' or 'content'. */
    beStrict: (prompt, fault) => void strictness.set(prompt, fault),
    /** Answers the conversation whose latest scripted prompt is `prompt`. Returns its requests, as they come. */
    script(prompt, responses, { forget } = {}) {
      scripts.set(prompt, { responses, requests: [], forget });
      return scripts.get(prompt).requests;
    },
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}
