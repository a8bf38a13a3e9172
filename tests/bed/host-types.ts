// Compiles only if what dsh 0.1.0-rc.8 hands us fits the structural types in lib/plugin/host/types.ts.
import type { Context, Events } from '@deepseek-ai/cordis';
import type { Agent } from '@deepseek-ai/dsh-agent';
import type { CommandRuntime } from '@deepseek-ai/dsh-commands';
import type { FileSystem } from '@deepseek-ai/dsh-fs';
import type { GenerateOptions, StreamChunk } from '@deepseek-ai/dsh-llm';
import type {
  PostToolDecision,
  PreToolDecision,
  ToolDefinition,
  ToolExecutionResult,
  ToolRunContext,
} from '@deepseek-ai/dsh-tools';
import type {} from '@deepseek-ai/dsh-user-approval';
import type * as Ours from '../../lib/plugin/host/types.ts';

type Fits<Theirs extends Mine, Mine> = Theirs;
type First<Event extends keyof Events> = Parameters<Events[Event]>[0];

export type Checks = [
  Fits<Agent, Ours.Agent>,
  Fits<Context['tools'], Ours.Tools>,
  Fits<Context['agents'], Ours.Context['agents']>,
  Fits<CommandRuntime, Ours.Commands>,
  Fits<FileSystem, Ours.FileSystem>,
  Fits<GenerateOptions, Ours.ModelRequest>,
  Fits<StreamChunk, Ours.Chunk>,
  Fits<ToolDefinition, Ours.Definition>,
  Fits<ToolRunContext, Ours.Exec>,
  Fits<ToolExecutionResult, Ours.ToolResult>,
  Fits<PreToolDecision, Ours.Verdict>,
  Fits<PostToolDecision, Ours.Review>,
  Fits<First<'agent/request-error'>, Ours.RequestFailure>,
  Fits<First<'system-prompt/assemble'>, Ours.PromptAssembly>,
  Fits<First<'session/event'>, Ours.Session>,
  Fits<First<'agent/turn-stopping' | 'agent/disposed' | 'agent/inbox/inserted'>, { agent: Ours.Agent }>,
  Fits<keyof Ours.Notifications | keyof Ours.Waterfalls, keyof Events>,
];
