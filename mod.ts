/** The dsh-slipstream toolkit: five modules for any agent loop, on Node, Deno and Bun. */
export * from './lib/bridge.ts';
export * from './lib/dsml.ts';
export * from './lib/gate.ts';
export * from './lib/retry.ts';
export * from './lib/scheduler.ts';
export type { StepMetrics } from './lib/step-metrics.ts';
export * from './lib/user-messages.ts';
