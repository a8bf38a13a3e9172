/**
 * Runs one server's predictor in a thread of its own. Learning takes about a millisecond a call and saving far longer,
 * and no message may wait for either. A fault there ends only that thread.
 */
import { type MessagePort, Worker } from 'node:worker_threads';
import { messageOf } from '../../rules/values.ts';
import type { ToolDefinition } from '../predictor/catalog.ts';
import { type Prediction, Predictor, type ToolCall } from '../predictor/predictor.ts';
import { LiveModel } from '../store/live-model.ts';
import type { Report } from '../store/models.ts';

/** If the thread falls this many requests behind, calls go unlearned instead of filling memory. */
const MAX_BACKLOG = 200;
/** The most calls that one forecast names. */
const MAX_LIKELY_CALLS = 24;
const THREAD_MEMORY = { maxYoungGenerationSizeMb: 4, maxOldGenerationSizeMb: 512 };

type Request =
  | { kind: 'tools'; tools: ToolDefinition[] }
  | { kind: 'observe'; sessionId: string; call: ToolCall; seesUser: boolean }
  | { kind: 'forecast'; sessionId: string; userMessage: string | undefined }
  | { kind: 'close' };

/** Each request gets one `answer`, in order. */
type Reply = { kind: 'answer'; predictions: Prediction[] } | { kind: 'notice'; line: string };

export class Forecaster {
  readonly #thread: Worker;
  readonly #ended: Promise<unknown>;
  readonly #waiting: ((predictions: Prediction[]) => void)[] = [];
  #hasEnded = false;

  constructor(modelPath: string, report: Report) {
    // The thread runs this same bundle. Its `proxy` command sees that it is in a thread, and calls `serveForecasts`.
    const options = { argv: ['proxy'], workerData: modelPath, resourceLimits: THREAD_MEMORY };
    this.#thread = new Worker(new URL(import.meta.url), options)
      .on('message', (reply: Reply) => {
        if (reply.kind === 'notice') report(reply.line);
        else this.#waiting.shift()?.(reply.predictions);
      })
      .on('error', (error) => report(`prediction stopped after a fault, and calls pass as usual: ${messageOf(error)}`));
    this.#ended = new Promise((resolve) => this.#thread.once('exit', resolve)).then(() => {
      this.#hasEnded = true;
      for (const answer of this.#waiting.splice(0)) answer([]);
    });
  }

  /** Resolves to the likely next calls for a forecast, best first, and otherwise to none. Never rejects. */
  ask(request: Request): Promise<Prediction[]> {
    const isSkippable = request.kind === 'observe' || request.kind === 'forecast';
    if (this.#hasEnded || (isSkippable && this.#waiting.length >= MAX_BACKLOG)) return Promise.resolve([]);
    return new Promise<Prediction[]>((resolve) => {
      // This throws on arguments that are nested too deep to copy, and then that one call is not learned.
      this.#thread.postMessage(request);
      this.#waiting.push(resolve);
    }).catch(() => []);
  }

  /** Resolves once the model is saved. */
  async close(): Promise<void> {
    this.ask({ kind: 'close' });
    await this.#ended;
  }
}

/** The thread's side. */
export function serveForecasts(port: MessagePort, modelPath: string): void {
  const reply = (message: Reply) => port.postMessage(message);
  const live = new LiveModel(modelPath, (line) => reply({ kind: 'notice', line }));
  const predictor = new Predictor(live);
  const handle = (request: Request): Prediction[] => {
    if (request.kind === 'forecast') return predictor.likelyCalls(request.sessionId, request.userMessage);
    if (request.kind === 'tools') predictor.catalog.replace(request.tools);
    else if (request.kind === 'close') predictor.endAllSessions();
    else if (request.seesUser) predictor.observe(request.sessionId, request.call);
    else predictor.observeWithoutUser(request.sessionId, request.call);
    return [];
  };
  port.on('message', (request: Request) => {
    reply({ kind: 'answer', predictions: handle(request).slice(0, MAX_LIKELY_CALLS) });
    if (request.kind !== 'close') return live.saveSoon();
    live.save();
    port.close();
  });
}
