/** The requests that the proxy itself sends. Their answers and progress reach the host only once it claims them. */
import { randomUUID } from 'node:crypto';
import { fieldsOf } from '../../rules/values.ts';
import { type Attempt, type Outcome, type ServerCall, UNFINISHED } from '../prefetch/calls.ts';
import { type Message, outcomeOf } from './messages.ts';

/** The most progress notifications that are kept for a guess which nobody has claimed. */
const MAX_KEPT_PROGRESS = 100;

export interface GuessRequest extends Attempt {
  /** Sends the host what the server has said and will say about this request, as if about the host's own. */
  handOver(hostRequest: Message): void;
}

interface Running {
  name: string;
  isHandedOver: boolean;
  onProgress(line: string): void;
  end(outcome: Outcome, line?: string): void;
}

export class GuessRequests {
  /** No host picks this, so it marks our request ids and progress tokens, even those of requests long cancelled. */
  readonly #prefix = `slipstream-${randomUUID()}-`;
  readonly #running = new Map<unknown, Running>();
  readonly #toServer: (line: string) => void;
  readonly #toHost: (line: string) => void;
  #count = 0;

  constructor(toServer: (line: string) => void, toHost: (line: string) => void) {
    this.#toServer = toServer;
    this.#toHost = toHost;
  }

  /** The tools of the running guesses that the host has not asked for. */
  get unclaimedTools(): string[] {
    return [...this.#running.values()].flatMap(({ name, isHandedOver }) => (isHandedOver ? [] : name));
  }

  send({ name, args, context }: ServerCall): GuessRequest {
    const id = this.#prefix + ++this.#count;
    let kept: { line: string; isAnswer: boolean }[] = [];
    let hostRequest: Message | undefined;
    const flush = () => {
      if (!hostRequest) return;
      for (const { line, isAnswer } of kept) {
        const label = isAnswer ? hostRequest.id : fieldsOf(hostRequest.params._meta).progressToken;
        // Replacing the id in the text leaves every other byte as the server wrote it.
        if (label !== undefined) this.#toHost(line.replaceAll(`"${id}"`, () => JSON.stringify(label)));
      }
      kept = [];
    };
    const outcome = new Promise<Outcome>((resolve) => {
      this.#running.set(id, {
        name,
        isHandedOver: false,
        onProgress(line) {
          if (kept.push({ line, isAnswer: false }) > MAX_KEPT_PROGRESS) kept.shift();
          flush();
        },
        end: (ending, line) => {
          this.#running.delete(id);
          if (line && ending.kind === 'succeeded') kept.push({ line, isAnswer: true });
          flush();
          resolve(ending);
        },
      });
    });
    this.#write({
      id,
      method: 'tools/call',
      params: { name, arguments: args, _meta: { ...context, progressToken: id } },
    });
    return {
      outcome,
      cancel: () => {
        if (this.#running.has(id)) this.#write({ method: 'notifications/cancelled', params: { requestId: id } });
        this.#running.get(id)?.end(UNFINISHED);
      },
      handOver: (request) => {
        const running = this.#running.get(id);
        if (running) running.isHandedOver = true;
        hostRequest = request;
        flush();
      },
    };
  }

  /** Returns whether the server's message is about one of our requests, and so must not be passed on. */
  take(message: Message, line: string): boolean {
    const isProgress = message.method === 'notifications/progress';
    const id = isProgress ? message.params.progressToken : message.method === undefined && message.id;
    if (typeof id !== 'string' || !id.startsWith(this.#prefix)) return false;
    if (isProgress) this.#running.get(id)?.onProgress(line);
    else this.#running.get(id)?.end(outcomeOf(message), line);
    return true;
  }

  #write(message: object): void {
    this.#toServer(JSON.stringify({ jsonrpc: '2.0', ...message }));
  }
}
