/** Runs the calls of the gateway's upstream through the prefetcher that `proxy` uses. */
import type { McpResult, McpTool } from '../../../mod.ts';
import { messageOf } from '../../rules/values.ts';
import type { Tally } from '../predictor/scoreboard.ts';
import { type Attempt, type Outcome, outcomeOfResult, type ServerCall, UNFINISHED } from '../prefetch/calls.ts';
import { Prefetcher, type Program } from '../prefetch/prefetcher.ts';
import type { Report } from '../store/models.ts';
import type { ToolRequest } from './mcp.ts';
import type { Upstream } from './upstream.ts';

/** A guess answers only calls of the model step that it was made for. This frees one whose step never ended. */
const MAX_AGE_MS = 120_000;

interface UpstreamCall extends Attempt {
  result: Promise<McpResult>;
}

export class UpstreamPrefetch {
  readonly #upstream: Upstream;
  readonly #prefetcher: Prefetcher<UpstreamCall>;

  constructor(upstream: Upstream, program: Program, report: Report) {
    this.#upstream = upstream;
    this.#prefetcher = new Prefetcher({
      program,
      maxAgeMs: MAX_AGE_MS,
      seesUser: true,
      sendGuess: (call) => this.#send(call),
      report,
    });
  }

  get score(): Tally {
    return this.#prefetcher.guesses.scoreboard.total;
  }

  setTools(tools: McpTool[]): void {
    this.#prefetcher.setTools(tools);
  }

  guessFor(sessionId: string, step: string, tools: Set<string>, limit: number, userMessage: string | undefined): void {
    this.#prefetcher.guessNext({
      sessionId,
      context: { step },
      userMessage,
      limit,
      mayGuess: (name) => tools.has(name),
    });
  }

  /** A call that names no step in its `_meta` counts as a write. */
  async callTool(sessionId: string, { name, args, meta: { step }, signal }: ToolRequest): Promise<McpResult> {
    const call = { sessionId, name, args, context: { step } };
    const cancelOnAbort = (attempt: UpstreamCall) => {
      if (signal.aborted) attempt.cancel();
      signal.addEventListener('abort', attempt.cancel);
      return attempt;
    };
    const send = () => cancelOnAbort(this.#send(call));
    return (await this.#prefetcher.answer({ ...call, isGuessable: step !== undefined, send, onClaim: cancelOnAbort }))
      .result;
  }

  close(): Promise<void> {
    return this.#prefetcher.close();
  }

  #send({ name, args }: ServerCall): UpstreamCall {
    const controller = new AbortController();
    const result = this.#upstream.callTool(name, args, controller.signal);
    const failure = (error: unknown): Outcome =>
      controller.signal.aborted ? UNFINISHED : { kind: 'failed', text: messageOf(error) };
    return { result, outcome: result.then(outcomeOfResult, failure), cancel: () => controller.abort() };
  }
}
