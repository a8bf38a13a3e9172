/** The dsh-slipstream toolkit: five modules for any agent loop, on Node, Deno and Bun. */
export * from './lib/toolkit/bridge.ts';
export * from './lib/toolkit/call-assembler.ts';
export * from './lib/toolkit/dsml.ts';
export * from './lib/toolkit/gate.ts';
export * from './lib/toolkit/gate-names.ts';
export * from './lib/toolkit/lines.ts';
export * from './lib/toolkit/retry.ts';
export * from './lib/toolkit/scheduler.ts';
export type { StepMetrics } from './lib/toolkit/step-metrics.ts';
export * from './lib/toolkit/user-messages.ts';
