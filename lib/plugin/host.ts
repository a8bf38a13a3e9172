/** The parts of dsh that we use, as structural types, and every difference between its versions. */
import { randomUUID } from 'node:crypto';
import { isRecord } from '../common/values.ts';

export const PACKAGE_NAME = 'dsh-slipstream';

export interface ContentBlock {
  type: string;
  text?: string;
}

export interface Message {
  content: readonly ContentBlock[];
  source: { kind: string };
}

export interface ToolSchema {
  name: string;
  description: string;
  parameters: Record<string, unknown>;
}

export interface Definition extends ToolSchema {
  output: {
    schema: object;
    render(args: unknown, value: unknown): ContentBlock[];
    presentationMeta?(args: unknown, value: unknown): unknown;
  };
  execute(args: unknown, exec: Exec): Promise<unknown>;
  isConcurrencySafe?(args: unknown): boolean;
  finalizeContent?(exec: Exec, result: ToolResult): ContentBlock[] | undefined;
  /** Newer dsh: like `finalizeContent`, but before post-execute. */
  projectContent?(exec: Exec, result: ToolResult): ContentBlock[] | undefined;
}

export interface CallInput {
  callId: string;
  name: string;
  arguments: unknown;
  signal: AbortSignal;
  agent?: Agent;
  rootCallId?: string;
  /** Set on a call made by a Code Mode program. */
  parent?: symbol;
}

/** dsh promises these two only to a tool's body. */
export interface Exec extends CallInput {
  deferContext?(message: Message): void;
  concludeTurn?(): void;
}

export interface ToolResult {
  isError: boolean;
  content: readonly ContentBlock[];
  value?: unknown;
  error?: { message: string; info?: { code: string } };
  additionalContexts?: readonly Message[];
  concludesTurn?: boolean;
}

/** Newer dsh has more kinds than `allow`, `deny` and `ask`. */
export interface Verdict {
  kind: string;
  reason?: string;
}

export interface Review {
  kind: 'accept' | 'block';
  content?: readonly ContentBlock[];
  feedback?: readonly ContentBlock[];
}

export interface Usage {
  inputTokens: number;
  outputTokens: number;
  cacheReadTokens?: number;
}

export interface Finish {
  type: 'finish';
  reason: { kind: string };
  replayState?: { blocks?: readonly unknown[] };
}

export interface BlockEnd {
  type: 'block-end';
  index: number;
  block: ContentBlock & { id?: string; name?: string; arguments?: string };
}

export type Chunk =
  | { type: 'block-start'; index: number; blockType: string }
  | { type: 'text-delta' | 'reasoning-delta'; index: number; text: string }
  | { type: 'tool-call-delta'; index: number; id: string; name?: string; argumentsDelta: string }
  | { type: 'usage'; usage: Usage }
  | BlockEnd
  | Finish;

export interface ModelRequest {
  sessionId?: string;
  purpose?: string;
  tools?: readonly ToolSchema[];
  signal?: AbortSignal;
}

export interface RequestFailure {
  agent: Agent;
  signal: AbortSignal;
  failure: { code: string; providerRetryAfterMs?: number };
  retryPolicy: { mode: string; maxRetries?: number; retryableCodes?: readonly string[] } | undefined;
}

export interface PromptAssembly {
  sections: { name: string; text: string }[];
  variables: Record<string, string | undefined>;
}

export interface Session {
  id: string;
  header: { cwd?: string; parentSession?: string; origin?: string; seedLength?: number; isSeeded?: boolean };
  requestHeader(): { tools?: readonly ToolSchema[]; system?: string } | undefined;
}

export interface Agent {
  id: string;
  session: Session;
  ctx: Pick<Context, 'tools' | 'get'>;
  inbox: { nextStep: readonly Message[] };
  steer(message: Message): void;
}

export interface Tools {
  get(name: string, agent?: Agent): Definition | undefined;
  schemas?(agent?: Agent): ToolSchema[];
  register(definition: Definition): () => unknown;
  restrict(filter: { allow?: readonly string[]; deny?: readonly string[] }): () => unknown;
  execute(input: CallInput): Promise<ToolResult>;
}

export interface Commands {
  register(command: {
    name: string;
    description: string;
    input: { hint: string };
    handler(call: { agent: Agent; rawInput: string }): Promise<{ kind: 'success' | 'error'; text: string }>;
  }): unknown;
}

export interface FileSystem {
  resolve(path: string, options: { cwd?: string }): Promise<{ targetKey: string }>;
}

export interface Context {
  tools: Tools;
  agents: {
    get(id: string): Agent | undefined;
    list(): Agent[];
    currentInitiator(): Agent | undefined;
  };
  fiber: object;
  logger: { warn(format: string, line: string): void };
  get(service: string): unknown;
  on(event: string, listener: (...args: never[]) => unknown, options?: { prepend: boolean }): () => unknown;
  emit(event: string, payload: unknown): void;
  effect(setUp: () => () => unknown): unknown;
  inject(services: string[], apply: (ctx: Context) => void): unknown;
}

/** Events that we only observe. */
export interface Notifications {
  'session/event': [session: Session, event: { type: string; data: unknown }];
  'tools/change': [];
  'tools/result': [exec: Exec, result: ToolResult];
  'agent/disposed': [payload: { agent: Agent }];
  'agent/inbox/inserted': [payload: { agent: Agent }];
  'agent/turn-stopping': [payload: { agent: Agent }];
}

/** Events whose listeners wrap each other, without their last argument, `next`. */
export interface Waterfalls {
  'tools/pre-execute'(exec: Exec): Verdict;
  'tools/execute'(exec: Exec): ToolResult;
  'tools/post-execute'(exec: Exec, result: ToolResult): Review;
  'approval/request'(request: { callId?: string }): string;
  'agent/request-error'(failure: RequestFailure): { kind: 'retry' } | undefined;
  'system-prompt/assemble'(assembly: PromptAssembly, context: { agent?: Agent }): PromptAssembly;
}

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
  runAhead: ['tools.execute'],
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

/** Stock listeners on `tools/pre-execute` that pass every call on. */
export const PASSIVE_LISTENERS = ['tool-jobs', 'workspace-changes'];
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
  const limit = loop?.config?.maxParallelToolCalls;
  return typeof limit === 'number' ? limit : Number.POSITIVE_INFINITY;
}

/** A message from us to the model. From 0.1.7 the shared source kind `plugin` is refused. */
export function notice(summary: string, text: string): Message {
  const source = { kind: PACKAGE_NAME, form: 'notice', summary };
  const message = { id: randomUUID(), role: 'user', content: [{ type: 'text', text }], source };
  return message;
}
