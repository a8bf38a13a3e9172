/**
 * Plays a turn in this dsh with a model that is a script. Its provider has no adapter and is answered from
 * `llm/stream`, which every version of dsh allows, so there is no key to read and no address to send a request to.
 */
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { PACKAGE_NAME, textBlocks } from './messages.ts';
import type { Agent, Chunk, Context, Definition, Exec, Message, ModelRequest } from './types.ts';
import { listenersOf } from './versions.ts';

const TURN_LIMIT_MS = 20_000;

/** A part of a response. A function is awaited before the response goes on, and `CUT` ends it as a lost connection. */
export type Item = string | { name: string; arguments: object } | (() => Promise<unknown>) | typeof CUT;
export const CUT: unique symbol = Symbol('cut');

export interface PlayedTurn {
  agent: Agent;
  requests: ModelRequest[];
  /** Why the turn did not end normally. */
  failure?: string;
}

interface Driven extends Agent {
  followup(message: Message): void;
  whenIdle(): Promise<void>;
}

interface AgentFactory {
  create(options: object): Promise<{ agent: Driven }>;
}

/** The context of the plugin's own row, as seen from another row. */
export function pluginContext(ctx: Context): Context | undefined {
  const fiber = listenersOf(ctx, 'llm/stream')?.find(({ name }) => name === PACKAGE_NAME);
  return (fiber as { ctx?: Context } | undefined)?.ctx;
}

export function userMessage(text: string): Message {
  const message = { id: randomUUID(), role: 'user', content: textBlocks(text), source: { kind: 'user' } };
  return message;
}

/** A tool that takes `count`, a number, and answers with what `run` gives. */
export function standInTool(name: string, run: (count: unknown, exec: Exec) => Promise<string>): Definition {
  return {
    name,
    description: 'A stand-in that touches nothing.',
    parameters: { type: 'object', properties: { count: { type: 'number' } }, required: ['count'] },
    output: { schema: { type: 'string' }, render: (_args, value) => textBlocks(String(value)) },
    execute: (args, exec) => run((args as { count?: unknown }).count, exec),
  };
}

/**
 * From now on this process answers every model request itself, so call it only in a dsh that was started for this,
 * and after all plugins have loaded: their stream listeners must wrap the script's.
 */
export function createPlayer(ctx: Context, cwd: string): (responses: Item[][]) => Promise<PlayedTurn> {
  const scripts = new Map<string | undefined, PlayedTurn & { responses: Item[][] }>();
  ctx.on('llm/stream', (request: ModelRequest) => {
    const script = request.purpose ? undefined : scripts.get(request.sessionId);
    return respond(script?.responses[script.requests.push(request) - 1] ?? ['Done.']);
  });
  ctx.on('session/event', ({ id }: { id: string }, { type, data }: { type: string; data: TurnEnd }) => {
    const script = type === 'turn/end' && scripts.get(id);
    if (script)
      script.failure = data.reason.kind === 'completed' ? undefined : (data.reason.error?.message ?? data.reason.kind);
  });

  return async (responses) => {
    const sessionId = `session-${randomUUID()}`;
    const agentOptions = { provider: PACKAGE_NAME, model: 'scripted' };
    const { agent } = await (ctx.agents as unknown as AgentFactory).create({ sessionId, meta: { cwd }, agentOptions });
    const script = { agent, responses, requests: [], failure: 'timeout' };
    scripts.set(sessionId, script);
    await agent.whenIdle();
    agent.followup(userMessage('Run the stand-in tools.'));
    await Promise.race([agent.whenIdle(), sleep(TURN_LIMIT_MS, undefined, { ref: false })]);
    return script;
  };
}

interface TurnEnd {
  reason: { kind: string; error?: { message: string } };
}

/** As DeepSeek's adapter does, this holds every `block-end` until the response ends. */
async function* respond(items: readonly Item[]): AsyncIterable<Chunk> {
  const ends: Chunk[] = [];
  for (const item of items) {
    const index = ends.length;
    if (item === CUT) {
      const failure = { code: 'STREAM_CLOSED', message: 'the scripted response was cut' };
      return yield { type: 'finish', reason: { kind: 'error', failure } };
    }
    if (typeof item === 'function') await item();
    else if (typeof item === 'string') {
      yield { type: 'block-start', index, blockType: 'text' };
      yield { type: 'text-delta', index, text: item };
      ends.push({ type: 'block-end', index, block: { type: 'text', text: item } });
    } else {
      const [id, json] = [`call_${randomUUID()}`, JSON.stringify(item.arguments)];
      yield { type: 'block-start', index, blockType: 'tool-call' };
      yield { type: 'tool-call-delta', index, id, name: item.name, argumentsDelta: json };
      ends.push({ type: 'block-end', index, block: { type: 'tool-call', id, name: item.name, arguments: json } });
    }
  }
  yield* ends;
  yield { type: 'finish', reason: { kind: items.some((item) => typeof item === 'object') ? 'tool-calls' : 'stop' } };
}
