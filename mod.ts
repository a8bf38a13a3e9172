/** The dsh-slipstream toolkit: five modules for any agent loop, on Node, Deno and Bun. */
export * from './lib/toolkit/bridge.ts';
export * from './lib/toolkit/call-assembler.ts';
export * from './lib/toolkit/call-runner.ts';
export * from './lib/toolkit/create-gate.ts';
export * from './lib/toolkit/dsml.ts';
export * from './lib/toolkit/gate.ts';
export * from './lib/toolkit/gate-search.ts';
export * from './lib/toolkit/gate-tool.ts';
export * from './lib/toolkit/lines.ts';
export * from './lib/toolkit/retry.ts';
export {
  clashes,
  createScheduler,
  type Effect,
  type Outcome,
  type Scheduler,
  type SchedulerOptions,
} from './lib/toolkit/scheduler.ts';
export type { StepMetrics } from './lib/toolkit/step-metrics.ts';
export * from './lib/toolkit/user-messages.ts';
