// A scripted DeepSeek endpoint on loopback.
//
// A script is a list of responses. A response is one item or a list of items, sent in order:
//   'text'   call(name, args)   { reasoning }   { finish: 'length' }   { cut: true }   { raw: 'an SSE line' }
//   { status, retryAfter } for an HTTP failure   a function, which is awaited before going on
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

const CHARACTERS_PER_TOKEN = 4;
/** The tags around a call. With its name and short arguments, a call then takes about 40 tokens, as real ones do. */
const MARKUP_TOKENS = 21;

export const call = (name, args = {}) => ({ name, args });

export const textOf = ({ content }) =>
  Array.isArray(content) ? content.map((part) => part.text ?? `[${part.type}]`).join('') : content;

/** `pace` is `{ firstTokenMs, tokensPerSecond }`. Without it, responses are sent at once. */
export async function startModel(pace) {
  const scripts = new Map();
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
    let finish = 'stop';
    let index = 0;
    for (const item of items) {
      if (typeof item === 'function') await item(record);
      else if (typeof item === 'string') await stream(item, (content) => ({ content }));
      else if (item.reasoning) await stream(item.reasoning, (text) => ({ reasoning_content: text }));
      else if (item.finish) finish = item.finish;
      else if (item.raw) response.write(`data: ${item.raw}\n\n`);
      else if (item.cut) return response.end();
      else {
        usage.completion_tokens += MARKUP_TOKENS + Math.ceil(item.name.length / CHARACTERS_PER_TOKEN);
        const id = `call_${++callCount}`;
        await stream(typeof item.args === 'string' ? item.args : JSON.stringify(item.args), (text, isFirst) => ({
          tool_calls: [
            { index, ...(isFirst && { id }), function: { ...(isFirst && { name: item.name }), arguments: text } },
          ],
        }));
        record.callsDoneAt[index++] = Date.now();
        finish = 'tool_calls';
      }
    }
    send({ choices: [{ delta: {}, finish_reason: finish }], usage });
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
