/** What is private in dsh or differs between its versions. No other file reaches for either. */
import { isRecord } from '../../rules/values.ts';
import type { Agent, CallInput, Context, Definition, Session, ToolResult, ToolSchema } from './types.ts';

interface Fiber {
  name: string;
  config?: unknown;
  effectiveConfig?: unknown;
}

interface GuardLayer {
  guards?: { isEmpty(): boolean };
}

interface GuardLayers {
  global: GuardLayer;
  chainLayers(agent: Agent): GuardLayer[];
}

/** What is private in dsh, or only in versions after 0.1.0-rc.8. Any of it may be missing. */
interface Internals {
  events?: { _hooks?: Record<string, { ctx: { fiber: Fiber } }[] | undefined> };
  registry?: { values(): Iterable<{ name?: string; fibers: Iterable<Fiber> }> };
  tools: {
    setExecutor?: unknown;
    setRoot?: unknown;
    getAll?(agent?: Agent): ToolSchema[];
    registered?(name: string, agent: Agent): Definition | undefined;
    guards?: GuardLayers;
    layers?: GuardLayers;
    execute(batch: object): Promise<{ results: { result: ToolResult }[] }>;
  };
}

const internals = (ctx: Context) => ctx as unknown as Internals;

/** Runs one call through policy and the tool. After 0.2.1-rc.2 the host takes only batches of raw calls. */
export async function executeTool(ctx: Context, call: CallInput): Promise<ToolResult> {
  const { tools } = internals(ctx);
  if (!tools.setExecutor && !tools.setRoot) return ctx.tools.execute(call);
  const block = { type: 'tool-call', id: call.callId, name: call.name, arguments: JSON.stringify(call.arguments) };
  const { results } = await tools.execute({ calls: [block], signal: call.signal, agent: call.agent });
  if (!results[0]) throw new Error(`dsh returned no result for ${call.name}`);
  return results[0].result;
}

export function listTools(ctx: Context, agent: Agent | undefined): ToolSchema[] {
  const tools = ctx.tools.schemas?.(agent) ?? internals(ctx).tools.getAll?.(agent) ?? [];
  return tools.map(({ name, description, parameters }) => ({ name, description, parameters }));
}

/** In the newest Code Mode, `get` knows only `run_code`. */
export function definitionOf(ctx: Context, name: string, agent: Agent): Definition | undefined {
  return ctx.tools.get(name, agent) ?? internals(ctx).tools.registered?.(name, agent);
}

/** Newer dsh lets a step call only the tools that its request listed. */
export function allowsDirectParkedCalls(ctx: Context): boolean {
  const { tools } = internals(ctx);
  return !tools.setRoot && !tools.setExecutor;
}

/** The host methods that each feature calls. `a|b` means either. */
export const NEEDS = {
  core: ['tools.get', 'tools.schemas|tools.getAll', 'agents.get'],
  gate: ['tools.restrict', 'tools.register', 'tools.execute', 'agents.list'],
  runAhead: ['tools.execute', 'agents.list'],
  overlap: ['agents.currentInitiator'],
  prefetch: ['tools.register'],
};

/** The first of `needs` that this dsh lacks. */
export function missingApi(ctx: Context, needs: readonly string[]): string | undefined {
  const has = (path: string) => {
    const [service, method = ''] = path.split('.') as ['tools' | 'agents', string?];
    return typeof (ctx[service] as unknown as Record<string, unknown>)[method] === 'function';
  };
  return needs.find((need) => !need.split('|').some(has));
}

/** The owners of an event's listeners, outermost first; undefined if we cannot tell. */
export function listenersOf(ctx: Context, event: string): Fiber[] | undefined {
  const hooks = internals(ctx).events?._hooks;
  return hooks && (hooks[event] ?? []).map((hook) => hook.ctx.fiber);
}

/** Whether a `tools.guard` applies to this agent; undefined if we cannot tell. */
export function hasGuards(ctx: Context, agent: Agent): boolean | undefined {
  const { tools } = internals(ctx);
  const layers = tools.guards ?? tools.layers;
  if (!layers?.global?.guards) return undefined;
  return [layers.global, ...layers.chainLayers(agent)].some((layer) => layer.guards?.isEmpty() === false);
}

/** The running plugins whose name matches, those inside presets included, with their resolved config. */
export function runningPlugins(ctx: Context, names: RegExp): { name: string; config: Record<string, unknown> }[] {
  return [...(internals(ctx).registry?.values() ?? [])].flatMap(({ name = '', fibers }) =>
    (names.test(name) ? [...fibers] : []).map((fiber) => {
      const config = fiber.effectiveConfig ?? fiber.config;
      return { name, config: isRecord(config) ? config : {} };
    }),
  );
}

/** dsh's own listeners on the tool hooks. None of them depends on the order of calls or changes the user's files. */
export const STOCK_LISTENERS = [
  'tool-jobs',
  'workspace-changes',
  'spill-policy',
  'repeat-tool-reminder',
  'tool-fs-search',
];
export const HOOK_BRIDGES = /hooks-(claude|codex)|claude-code-mods/;
/** Newer dsh's reviewer denies any call that is not in the log and the request's tool table. */
export const LOG_REVIEWERS = /auto-review/;

/** Newer dsh can change a session's folder after it starts. */
export function workingDirectory(ctx: Context, session: Session): string | undefined {
  const directories = ctx.get('workingDirectory') as { get(session: Session): string | undefined } | undefined;
  return directories?.get(session) ?? session.header.cwd;
}

export function startsWithParentHistory({ header }: Session): boolean {
  return header.isSeeded ?? !!header.seedLength;
}

/** Whether an error only says that the agent's scope has already been torn down. */
export function isShuttingDown(error: unknown): boolean {
  return isRecord(error) && error.code === 'INACTIVE_EFFECT';
}

/** dsh's own cap on calls in flight, which the user can change at run time. */
export function hostCallLimit(ctx: Context): number {
  const loop = ctx.get('agentLoop') as { config?: { maxParallelToolCalls?: unknown } } | undefined;
  const setting = loop?.config?.maxParallelToolCalls;
  // Newer dsh keeps the setting in a cell.
  const limit = isRecord(setting) && typeof setting.get === 'function' ? setting.get() : setting;
  return typeof limit === 'number' ? limit : Number.POSITIVE_INFINITY;
}
