/** The dsh-slipstream toolkit: five modules for any agent loop, on Node, Deno and Bun. */
export * from './lib/bridge.ts';
export * from './lib/scheduler.ts';
export * from './lib/user-messages.ts';
