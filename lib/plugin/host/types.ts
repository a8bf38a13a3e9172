/** The parts of dsh that we use, as structural types. The end-to-end tests compile them against dsh's own. */

export interface ContentBlock {
  type: string;
  text?: string;
}

export interface Message {
  role: string;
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

export interface Failure {
  code: string;
  message: string;
  status?: number;
  providerRetryAfterMs?: number;
}

export interface Finish {
  type: 'finish';
  reason: { kind: string; failure?: Failure };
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
  provider: string;
  model: string;
  messages: readonly Message[];
  tools?: readonly ToolSchema[];
  signal?: AbortSignal;
}

export interface RequestFailure {
  agent: Agent;
  signal: AbortSignal;
  failure: Failure;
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
  /** The history as the model sees it, without what a compaction has replaced. */
  deriveMessages(): readonly Message[];
}

export interface Agent {
  id: string;
  status: string;
  session: Session;
  ctx: Pick<Context, 'tools' | 'get'>;
  inbox: { nextStep: readonly Message[] };
  steer(message: Message): void;
  inject(message: Message): void;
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
  'agent/created': [payload: { agent: Agent }];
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
  'agent/pre-step'(payload: { agent: Agent }): { kind: string; messages?: readonly Message[] };
  'approval/request'(request: { callId?: string }): string;
  'agent/request-error'(failure: RequestFailure): { kind: 'retry' } | undefined;
  'system-prompt/assemble'(assembly: PromptAssembly, context: { agent?: Agent }): PromptAssembly;
}
