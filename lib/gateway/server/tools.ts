/** The `gw_*` tools: what each publishes, and what it does. */
import type { McpResult, McpTool } from '../../../mod.ts';
import { check, type Schema } from '../../rules/schema.ts';
import { MAX_NAME_LENGTH, type ToolDefinition } from '../predictor/catalog.ts';
import { DEFAULT_GUESSES, type Predictor } from '../predictor/predictor.ts';
import type { ActiveModel } from '../store/active-model.ts';
import type { UpstreamPrefetch } from './upstream-prefetch.ts';

export interface GatewayState {
  predictor: Predictor;
  active: ActiveModel;
  prefetch: UpstreamPrefetch | undefined;
  notices(): string[];
  /** Called once a client's catalog has been accepted. */
  onRegister(): void;
  /** Called before a prediction is made. */
  onPredict(sessionId: string, isNewTurn: boolean): void;
}

export interface GatewayTool {
  definition: McpTool;
  /** Throws if the arguments are wrong, before anything is changed. */
  call(args: Record<string, unknown>): McpResult;
}

const NAME: Schema = { type: 'string', minLength: 1, maxLength: MAX_NAME_LENGTH };
const SESSION_ID: Schema = { type: 'string', minLength: 1, maxLength: 1024, description: 'Names one conversation.' };
const USER_MESSAGE: Schema = { type: 'string', description: "The user's message, only when it is new." };
const TOP_K: Schema = {
  type: 'integer',
  minimum: 0,
  description: `The most predictions. Default: ${DEFAULT_GUESSES}.`,
};
const TOOL_LIST: Schema = {
  type: 'array',
  maxItems: 50_000,
  items: {
    type: 'object',
    required: ['name'],
    properties: {
      name: NAME,
      description: { type: 'string' },
      parameters: { type: 'object', description: 'JSON Schema of the arguments.' },
      prefetch: { type: 'boolean', description: 'Whether the tool may be guessed.' },
    },
  },
};

interface Observation {
  session_id: string;
  tool_name: string;
  arguments?: Record<string, unknown>;
  result?: string;
  is_error?: boolean;
}

export function gatewayTools({
  predictor,
  active,
  prefetch,
  notices,
  onRegister,
  onPredict,
}: GatewayState): GatewayTool[] {
  const modelInUse = () => ({ name: active.live.name, steps: active.model.steps });
  return [
    tool({
      name: 'gw_register_tools',
      description: 'Replace the catalog of live tools. Only tools marked prefetch are ever predicted.',
      required: { tools: TOOL_LIST },
      run(args: { tools: ToolDefinition[] }) {
        const changes = predictor.catalog.replace(args.tools);
        onRegister();
        return changes;
      },
    }),
    tool({
      name: 'gw_predict_next',
      description: 'Start a model step and predict its tool calls, best first. Call it once per step.',
      required: { session_id: SESSION_ID },
      optional: { user_msg: USER_MESSAGE, top_k: TOP_K },
      run(args: { session_id: string; user_msg?: string; top_k?: number }) {
        onPredict(args.session_id, Boolean(args.user_msg));
        return { predictions: predictor.predict(args.session_id, args.user_msg, args.top_k ?? DEFAULT_GUESSES) };
      },
    }),
    tool({
      name: 'gw_observe',
      description: 'Record a real tool call of the current step, and say whether it had been predicted.',
      required: { session_id: SESSION_ID, tool_name: NAME },
      optional: {
        arguments: { type: 'object' },
        result: { type: 'string', description: 'The text of the result.' },
        is_error: { type: 'boolean' },
        latency_ms: { type: 'number', minimum: 0 },
      },
      run: (args: Observation) => ({
        predicted: predictor.observe(args.session_id, {
          name: args.tool_name,
          args: args.arguments ?? {},
          result: args.result ?? '',
          isError: args.is_error ?? false,
        }),
      }),
    }),
    tool({
      name: 'gw_stats',
      description: 'Calls, guesses, hits and waste since the gateway started, in all and by tool.',
      readOnly: true,
      run: () => ({
        ...predictor.scoreboard.report(),
        sessions: predictor.sessionCount,
        model: modelInUse(),
        notices: notices(),
        upstream: prefetch?.score,
      }),
    }),
    tool({
      name: 'gw_reset',
      description: 'Forget one session and its values. What was learned is kept.',
      required: { session_id: SESSION_ID },
      run: (args: { session_id: string }) => ({ forgotten: predictor.endSession(args.session_id) }),
    }),
    tool({
      name: 'gw_tool_catalog',
      description: 'Compare the live tools with those that the model has learned.',
      readOnly: true,
      run: () => predictor.catalog.driftFrom(active.model),
    }),
    tool({
      name: 'gw_switch_model',
      description: 'Make a stored model the active one and use it now.',
      required: { name: NAME },
      run(args: { name: string }) {
        active.switchTo(args.name);
        return { model: modelInUse() };
      },
    }),
    tool({
      name: 'gw_apply_pending',
      description: 'Use the active model now, if another was promoted since this one was loaded.',
      run() {
        active.applyPending();
        return { model: modelInUse() };
      },
    }),
  ];
}

/** How the plugin has the upstream's tools guessed. It is never listed, so that no model is offered it. */
export function prefetchTool(prefetch: UpstreamPrefetch): GatewayTool {
  return tool({
    name: 'gw_prefetch',
    description: "Start the likeliest of these upstream tools' calls, for calls that name this step in their _meta.",
    required: { session_id: SESSION_ID, step: NAME, tools: { type: 'array', items: NAME }, top_k: TOP_K },
    optional: { user_msg: USER_MESSAGE },
    run(args: { session_id: string; step: string; tools: string[]; top_k: number; user_msg?: string }) {
      prefetch.guessFor(args.session_id, args.step, new Set(args.tools), args.top_k, args.user_msg);
      return {};
    },
  });
}

interface ToolSpec<Args> {
  name: string;
  description: string;
  readOnly?: boolean;
  required?: Record<string, Schema>;
  optional?: Record<string, Schema>;
  run(args: Args): object;
}

function tool<Args>({
  name,
  description,
  readOnly = false,
  required = {},
  optional,
  run,
}: ToolSpec<Args>): GatewayTool {
  const inputSchema: Schema = {
    type: 'object',
    properties: { ...required, ...optional },
    required: Object.keys(required),
  };
  return {
    definition: { name, description, inputSchema, annotations: { readOnlyHint: readOnly, destructiveHint: false } },
    call(args) {
      check(args, inputSchema);
      const answer = run(args as Args);
      return { content: [{ type: 'text', text: JSON.stringify(answer) }], structuredContent: answer };
    },
  };
}
