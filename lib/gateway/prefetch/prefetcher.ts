/** Prefetch for one MCP server, as both `proxy` and the gateway's upstream use it: learn each call, and guess the next. */
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { McpTool } from '../../../mod.ts';
import { callKey } from '../../rules/calls.ts';
import { statePath } from '../../state/files.ts';
import { digest } from '../../state/optional-files.ts';
import type { Report } from '../store/models.ts';
import type { Attempt, ServerCall } from './calls.ts';
import { Forecaster } from './forecaster.ts';
import { Guesses } from './guesses.ts';

export interface Program {
  command: string;
  args?: readonly string[];
  cwd?: string;
}

export interface PrefetcherOptions<Sent> {
  /** Says whose model to use. */
  program: Program;
  maxAgeMs: number;
  /** Whether each session is one conversation, whose user messages are passed to `guessNext`. */
  seesUser: boolean;
  sendGuess(call: ServerCall): Sent;
  report: Report;
}

export interface HostCall<Sent> extends ServerCall {
  /** Any other call counts as a write. */
  isGuessable: boolean;
  /** Sends the host's own call to the server. It is not used if a guess answers. */
  send(): Sent;
  /** Hears of the guess that the call now waits for. If that guess fails, `send` follows. */
  onClaim(guess: Sent): void;
}

export interface GuessRequest extends Pick<ServerCall, 'sessionId' | 'context'> {
  userMessage?: string;
  mayGuess(name: string): boolean;
  limit: number;
}

export class Prefetcher<Sent extends Attempt> {
  readonly guesses: Guesses<Sent>;
  readonly #forecaster: Forecaster;
  readonly #seesUser: boolean;
  /** For each session, the forecast that is on its way. A later call or forecast outdates it. */
  readonly #wanted = new Map<string, GuessRequest>();

  constructor({ program, maxAgeMs, seesUser, sendGuess, report }: PrefetcherOptions<Sent>) {
    this.#seesUser = seesUser;
    this.guesses = new Guesses(sendGuess, maxAgeMs);
    this.#forecaster = new Forecaster(modelPathOf(program), report);
  }

  setTools(tools: McpTool[]): void {
    const definitions = tools.map(({ name, inputSchema }) => ({ name, parameters: inputSchema }));
    this.#forecaster.ask({ kind: 'tools', tools: definitions });
  }

  /** Resolves to the attempt that answers the call, once it has ended. */
  async answer(call: HostCall<Sent>): Promise<Sent> {
    const { sessionId, name, args, send } = call;
    this.#wanted.delete(sessionId);
    const attempt = await (call.isGuessable
      ? this.guesses.read(call, send, call.onClaim)
      : this.guesses.write(call, send));
    const { kind, text } = await attempt.outcome;
    if (kind !== 'unfinished') {
      const observed = { name, args, result: text, isError: kind === 'failed' };
      this.#forecaster.ask({ kind: 'observe', sessionId, call: observed, seesUser: this.#seesUser });
    }
    return attempt;
  }

  /** Starts the session's likeliest next calls, and drops its guesses from any other context. */
  async guessNext(request: GuessRequest): Promise<void> {
    const { sessionId, context, userMessage, mayGuess, limit } = request;
    const contextOf = (owner: Pick<ServerCall, 'context'>) => callKey({ name: '', arguments: owner.context });
    this.guesses.drop((call) => call.sessionId === sessionId && contextOf(call) !== contextOf(request));
    this.#wanted.set(sessionId, request);
    const predictions = await this.#forecaster.ask({ kind: 'forecast', sessionId, userMessage });
    if (this.#wanted.get(sessionId) !== request) return;
    this.#wanted.delete(sessionId);
    const best = predictions.filter(({ tool }) => mayGuess(tool)).slice(0, limit);
    this.guesses.offer(
      best.map(({ tool, arguments: args = {}, probability }) => ({
        sessionId,
        name: tool,
        args,
        context,
        probability,
      })),
    );
  }

  /** Cancels what is running, and resolves once the model is saved. */
  close(): Promise<void> {
    this.#wanted.clear();
    this.guesses.drop();
    return this.#forecaster.close();
  }
}

/** Named by a hash, since arguments can hold secrets. `node server.js` in two folders is two servers. */
function modelPathOf({ command, args = [], cwd = '.' }: Program): string {
  const words = [command, ...args].map((word) => (existsSync(resolve(cwd, word)) ? resolve(cwd, word) : word));
  return statePath('server-models', `${digest(JSON.stringify(words))}.json`);
}
