/** Lets the model call a parked tool as if it were listed, and gives it the schema when it gets the arguments wrong. */
import { type Call, GATE_TOOL } from '../../../rules/calls.ts';
import { requiredKeysOf } from '../../../rules/schema.ts';
import { isRecord } from '../../../rules/values.ts';
import { textBlocks } from '../../host/messages.ts';
import type { Agent, Chunk, Exec, ModelRequest, ToolSchema } from '../../host/types.ts';
import { allowsDirectParkedCalls } from '../../host/versions.ts';
import { isEarlyCall } from '../../runtime/early-calls.ts';
import type { Feature } from '../../runtime/feature.ts';
import { createCallRewriter } from './call-rewriter.ts';
import { refuseGuessedKeys, sendSchema } from './targets.ts';
import type { GatedOf } from './types.ts';

const WRONG_ARGUMENTS = /-32602|\b(invalid (arguments?|input|param\w*)|validation|required|missing|expected)\b/i;

export function installDirectCalls(feature: Feature, gatedOf: GatedOf): void {
  const { ctx } = feature;
  /** The ids of the calls in each agent's latest response. Other plugins' calls are none of our business. */
  const modelCallIds = new WeakMap<Agent, Set<string | undefined>>();
  const refused = new WeakSet<Exec>();
  const isFromModel = ({ agent, callId, rootCallId }: Exec) =>
    !!agent && !!modelCallIds.get(agent)?.has(rootCallId ?? callId);

  const openResponse = feature.guard(({ purpose, sessionId = '', tools = [] }: ModelRequest) => {
    const agent = purpose ? undefined : ctx.agents.get(sessionId);
    const gated = gatedOf(agent);
    if (!agent || !gated) return undefined;
    const ids = new Set<string | undefined>();
    modelCallIds.set(agent, ids);
    const listed = new Set(tools.map(({ name }) => name));
    // In Code Mode the request lists only `run_code`, and nothing else may be called outside a program.
    const rewrite = listed.has(GATE_TOOL) && createCallRewriter(gated.table, listed, allowsDirectParkedCalls(ctx));
    return (chunk: Chunk): Chunk => {
      if (chunk.type === 'block-end') ids.add(chunk.block.id);
      return rewrite ? rewrite(chunk) : chunk;
    };
  });

  // Not `watchResponses`, which lets go at an unload and would leave the rest of that response unable to run.
  feature.wrapStreams('inner', (request, next) => {
    const rewrite = openResponse(request);
    return rewrite ? mapChunks(next(), rewrite) : next();
  });

  feature.around('tools/pre-execute', 'outer', (exec, next) => {
    const gated = gatedOf(exec.agent);
    const refusal = gated && (isEarlyCall(exec) || isFromModel(exec)) && refuseGuessedKeys(gated, exec);
    if (!refusal) return next();
    refused.add(exec);
    return { kind: 'deny', reason: refusal.reason };
  });

  feature.around('tools/post-execute', 'outer', async (exec, result, next) => {
    const review = await next();
    const gated = gatedOf(exec.agent);
    const tool = gated?.table.parkedByName.get(exec.name);
    if (!gated || !tool || !result.error || review.kind !== 'accept' || !isFromModel(exec)) return review;
    if (!refused.has(exec) && !WRONG_ARGUMENTS.test(result.error.message) && !lacksRequired(tool, exec)) return review;
    const schema = textBlocks(`\nSchema: ${sendSchema(gated.briefing, tool)}`);
    return { ...review, content: [...(review.content ?? result.content), ...schema] };
  });
}

async function* mapChunks(stream: AsyncIterable<Chunk>, map: (chunk: Chunk) => Chunk): AsyncIterable<Chunk> {
  for await (const chunk of stream) yield map(chunk);
}

function lacksRequired({ parameters }: ToolSchema, { arguments: args }: Call): boolean {
  return requiredKeysOf(parameters).some((name) => !isRecord(args) || !(name in args));
}
