/** Passes each line between a host and its server as it is, except the calls that a guess can answer. */
import type { McpTool } from '../../../mod.ts';
import { guessableBy } from '../../rules/guessable.ts';
import { fieldsOf, recordsIn } from '../../rules/values.ts';
import { DEFAULT_GUESSES } from '../predictor/predictor.ts';
import { type Attempt, type Outcome, type ServerCall, UNFINISHED } from '../prefetch/calls.ts';
import { Prefetcher, type Program } from '../prefetch/prefetcher.ts';
import type { Report } from '../store/models.ts';
import { type GuessRequest, GuessRequests } from './guess-requests.ts';
import { callOf, hasRoundedNumber, isPlainCall, type Message, messagesIn, outcomeOf } from './messages.ts';

/**
 * Requests that change nothing. Any other might, or might tell the host that a task has ended, so it drops the guesses
 * both when it is sent and when it is answered.
 */
const ONLY_READS =
  /^(ping|(?!tasks\/).+\/list|resources\/read|prompts\/get|completion\/complete|notifications\/(cancelled|progress))$/;
const SAYS_DATA_CHANGED = /^notifications\/(tools\/list_changed|tasks\/status|resources\/(updated|list_changed))$/;
/** These cost the user attention or money. */
const ASKS_THE_USER = ['elicitation/create', 'sampling/createMessage'];

export interface RelayOptions {
  program: Program;
  patterns: string[];
  maxAgeMs: number;
  toServer(line: string): void;
  toHost(line: string): void;
  report: Report;
}

/** A request of the host's that has no answer yet. */
interface OpenRequest {
  onAnswer?(answer: Message): void;
  /** Returns whether the server knows of the request, and so must hear of its cancellation. */
  onCancel?(): boolean;
}

export class Relay {
  readonly #options: RelayOptions;
  readonly #guessRequests: GuessRequests;
  readonly #prefetcher: Prefetcher<Attempt | GuessRequest>;
  readonly #open = new Map<unknown, OpenRequest>();
  readonly #isAllowed: ReturnType<typeof guessableBy>;
  #tools = new Map<string, McpTool>();
  /** Tools that were running on a guess when the server asked for the user. */
  readonly #interactiveTools = new Set<string>();

  constructor(options: RelayOptions) {
    this.#options = options;
    this.#isAllowed = guessableBy(options.patterns);
    this.#guessRequests = new GuessRequests(options.toServer, options.toHost);
    this.#prefetcher = new Prefetcher({
      ...options,
      seesUser: false,
      sendGuess: (call) => this.#guessRequests.send(call),
    });
  }

  fromHost(line: string): void {
    const { messages, isBatch } = messagesIn(line);
    let mustPass = true;
    for (const message of messages) {
      const { id, method, params } = message;
      if (method === 'tools/call' && id !== undefined) {
        // A batch must reach the server whole, so its calls are only watched.
        this.#call(message, isBatch ? undefined : line);
        mustPass = isBatch;
      } else if (method === 'notifications/cancelled') {
        mustPass = (this.#open.get(params.requestId)?.onCancel?.() ?? true) || isBatch;
      } else if (method !== undefined) {
        if (!ONLY_READS.test(method)) this.#prefetcher.guesses.drop();
        if (id !== undefined) this.#watch(message);
      } else if (fieldsOf(message.result).roots) {
        this.#prefetcher.guesses.drop();
      }
    }
    if (mustPass) this.#options.toServer(line);
  }

  fromServer(line: string): void {
    const { messages, isBatch } = messagesIn(line);
    const [first] = messages;
    if (first && !isBatch && (this.#guessRequests.take(first, line) || this.#refuseOnBehalfOfGuess(first))) return;
    this.#options.toHost(line);
    for (const message of messages) {
      const request = message.method === undefined ? this.#open.get(message.id) : undefined;
      // An answer that nobody waits for may end a write that the host cancelled long ago.
      const mayHaveChanged = message.method === undefined ? !request : SAYS_DATA_CHANGED.test(message.method);
      if (mayHaveChanged) this.#prefetcher.guesses.drop();
      request?.onAnswer?.(message);
    }
  }

  close(): Promise<void> {
    return this.#prefetcher.close();
  }

  #watch({ id, method, params }: Message): void {
    const forget = () => this.#open.delete(id);
    const onAnswer = ({ result }: Message) => {
      forget();
      if (!ONLY_READS.test(method ?? '')) this.#prefetcher.guesses.drop();
      if (method === 'tools/list') this.#noteTools(fieldsOf(result).tools, params.cursor === undefined);
    };
    this.#open.set(id, { onAnswer, onCancel: forget });
  }

  #noteTools(page: unknown, isFirstPage: boolean): void {
    if (isFirstPage) this.#tools = new Map();
    for (const tool of recordsIn(page)) {
      if (typeof tool.name === 'string') this.#tools.set(tool.name, tool as unknown as McpTool);
    }
    this.#prefetcher.setTools([...this.#tools.values()]);
  }

  #mayGuess(name: string): boolean {
    return !this.#interactiveTools.has(name) && this.#isAllowed(this.#tools.get(name) ?? { name });
  }

  /** `line` is sent unless a guess answers. It is undefined if the request is being sent anyway. */
  async #call(request: Message, line: string | undefined): Promise<void> {
    const call = callOf(request);
    const isGuessable = line !== undefined && this.#mayGuess(call.name) && isPlainCall(request);
    let isCancelled = false;
    const attempt = await this.#prefetcher.answer({
      ...call,
      isGuessable,
      send: () => {
        if (isCancelled) return { outcome: Promise.resolve(UNFINISHED), cancel() {} };
        if (line !== undefined) this.#options.toServer(line);
        return this.#awaitAnswer(request.id, isGuessable ? 0 : this.#options.maxAgeMs);
      },
      onClaim: (guess) => {
        const onCancel = () => {
          isCancelled = true;
          guess.cancel();
          return false;
        };
        this.#open.set(request.id, { onCancel });
        (guess as GuessRequest).handOver(request);
      },
    });
    this.#open.delete(request.id);
    if ((await attempt.outcome).kind !== 'unfinished') this.#guessAfter(call);
  }

  /**
   * A write that was cancelled, or answered with a task to poll, may still be running on the server,
   * so it counts as running for `lingerMs` more unless its result comes first.
   */
  #awaitAnswer(id: unknown, lingerMs: number): Attempt {
    const outcome = new Promise<Outcome>((resolve) => {
      const linger = () => !!setTimeout(resolve, lingerMs, UNFINISHED).unref();
      const onAnswer = (answer: Message) => (fieldsOf(answer.result).task ? linger() : resolve(outcomeOf(answer)));
      this.#open.set(id, { onAnswer, onCancel: linger });
    });
    // Only the host cancels its own call.
    return { outcome, cancel() {} };
  }

  #guessAfter({ sessionId, context }: ServerCall): void {
    if (!this.#options.patterns.length || hasRoundedNumber(context)) return;
    this.#prefetcher.guessNext({
      sessionId,
      context,
      mayGuess: (name) => this.#mayGuess(name),
      limit: DEFAULT_GUESSES,
    });
  }

  /** With no request of the host's open, a question for the user can only come from a guess, and a guess never prompts. */
  #refuseOnBehalfOfGuess({ id, method }: Message): boolean {
    const suspects = ASKS_THE_USER.includes(method ?? '') ? this.#guessRequests.unclaimedTools : [];
    if (!suspects.length || this.#open.size) return false;
    for (const name of suspects) this.#interactiveTools.add(name);
    this.#prefetcher.guesses.drop();
    const error = { code: -32603, message: 'This call was started ahead of the host, so nobody can be asked' };
    this.#options.toServer(JSON.stringify({ jsonrpc: '2.0', id, error }));
    return true;
  }
}
