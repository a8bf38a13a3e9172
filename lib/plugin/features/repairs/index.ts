/** Sees each response first, and passes it on, mends it, or fails it so that dsh asks again. */
import { setTimeout as sleep } from 'node:timers/promises';
import { BROKEN_JSON_ERROR, isUnparsed } from '../../../rules/repairs/broken-json.ts';
import { openSlowRoutes } from '../../../state/slow-routes.ts';
import type { LoopConfig } from '../../config.ts';
import { errorResult, isLoopRequest, notice } from '../../host/messages.ts';
import { coverByPolicy } from '../../host/retry-policy.ts';
import type { Agent, Chunk, ModelRequest } from '../../host/types.ts';
import { type Feature, warn } from '../../runtime/feature.ts';
import type { Shared } from '../../runtime/shared.ts';
import { createExchange, type Exchange } from './exchange.ts';
import { type Inspector, inspectResponse } from './inspector.ts';
import { REQUESTS_TO_GO_ON, restoreAnswer } from './remedies.ts';
import { newAttempts, newTurn, type Turn } from './turn.ts';

const FALLBACK_DELAY_MS = 500;

export function installRepairs(feature: Feature, config: LoopConfig, shared: Shared): void {
  const { ctx } = feature;
  const slowRoutes = openSlowRoutes((line) => warn(ctx, line));
  const exchanges = new WeakMap<ModelRequest, Exchange>();
  const turns = new WeakMap<Agent, Turn>();
  const turnOf = (agent: Agent): Turn => {
    const turn = turns.get(agent) ?? newTurn();
    turns.set(agent, turn);
    return turn;
  };
  feature.onSession(['turn/end'], (agent) => void turns.delete(agent));
  feature.onSession(['step/start'], (agent) => {
    turnOf(agent).attempts = newAttempts();
  });

  const open = feature.guard((request: ModelRequest): Inspector | Chunk[] | undefined => {
    const agent = isLoopRequest(request) && request.sessionId && ctx.agents.get(request.sessionId);
    if (!agent || !shared.stepOf(agent)) return undefined;
    const turn = turnOf(agent);
    const { standIn } = turn.attempts;
    turn.attempts.standIn = undefined;
    if (standIn) return standIn;
    const exchange = createExchange();
    if (config.repair) exchanges.set(request, exchange);
    return inspectResponse({ feature, config, shared, slowRoutes, agent, request, turn, exchange });
  });
  feature.wrapStreams('inner', (request, next) => {
    const opened = open(request);
    if (!opened) return next();
    return Array.isArray(opened) ? replay(opened) : relay(feature, next(), opened);
  });
  feature.onStop(
    shared.wire.intercept('model', async (call, send) => {
      const response = await send(call);
      return (call.request && exchanges.get(call.request)?.follow(response)) ?? response;
    }),
  );

  feature.around('agent/request-error', 'outer', async (failed, next) => {
    const { agent, signal, failure } = failed;
    const turn = turnOf(agent);
    const rule = turn.attempts.wantedRetry;
    turn.attempts.wantedRetry = undefined;
    if (rule) coverByPolicy(failed, config.maxTransientRetries);
    const decision = await next();
    if (signal.aborted) return decision;
    if (!rule) return decision ?? (restoreAnswer({ shared, agent, turn }, failure) ? { kind: 'retry' } : undefined);
    // Without dsh's retry plugin there is no notice, but a response that we failed must still be asked for again.
    if (!decision) await sleep(failure.providerRetryAfterMs ?? FALLBACK_DELAY_MS, 0, { signal }).catch(() => {});
    shared.tallies.note(agent, { kind: 'repair', rule });
    return decision ?? { kind: 'retry' };
  });

  feature.on('agent/turn-stopping', ({ agent }) => {
    const turn = turnOf(agent);
    const rule = turn.wantedRequest;
    turn.wantedRequest = undefined;
    if (rule) agent.steer(notice(REQUESTS_TO_GO_ON[rule].summary(shared.say), REQUESTS_TO_GO_ON[rule].text));
  });

  feature.around('tools/execute', 'inner', (exec, next) =>
    isUnparsed(exec.arguments) ? errorResult(BROKEN_JSON_ERROR) : next(),
  );
}

async function* replay(chunks: readonly Chunk[]): AsyncIterable<Chunk> {
  yield* chunks;
}

/** After a fault of ours, or an unload, what was held back is let go and the rest passes through. */
async function* relay(feature: Feature, stream: AsyncIterable<Chunk>, inspector: Inspector): AsyncIterable<Chunk> {
  const inspect = feature.guard(inspector.push);
  try {
    for await (const chunk of stream) {
      const chunks = inspect(chunk) ?? (feature.isActive() ? undefined : [...inspector.release(), chunk]);
      if (!chunks) yield chunk;
      else {
        yield* chunks;
        // Leaving the loop closes the connection, which is how a response is cut short.
        if (chunks.at(-1)?.type === 'finish' && chunk.type !== 'finish') return;
      }
    }
    yield* inspector.release();
  } finally {
    inspector.close();
  }
}
