/** One step, as measured. Times are wall-clock milliseconds. */
export interface StepMetrics {
  turn: number;
  step: number;
  totalDurationMs: number;
  /** Request to end of response, summed over attempts. */
  llmDurationMs: number;
  /** Request to first token, on the last attempt. Undefined if none came. */
  ttftMs: number | undefined;
  /** The loop's first tool call to its last result, approvals included. */
  toolsDurationMs: number;
  /** The rest: building the request, writing the log, waiting between attempts. */
  overheadMs: number;
  attempts: number;
  toolCallCount: number;
  /** As the provider reported it. `inputTokens` leaves out cache hits. */
  usage: { inputTokens: number; outputTokens: number; cacheReadTokens?: number } | undefined;
  /** Tool time that passed while other calls ran, beyond what stock dsh overlaps. */
  hiddenByOverlapMs: number;
  /** Tool time that passed before the loop asked for the call. */
  hiddenByRunAheadMs: number;
}
