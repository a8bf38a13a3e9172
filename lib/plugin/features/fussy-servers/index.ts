/**
 * Keeps overlap from costing a result on a server that refuses or queues concurrent calls. A read that fails in
 * company is sent once more alone, and a server that needed this, or that queues, gets fewer calls at once.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { largest } from '../../../rules/numbers.ts';
import { detectQueue, pauseBeforeResend } from '../../../rules/queueing.ts';
import { isParallelInStock } from '../../host/definitions.ts';
import type { Exec } from '../../host/types.ts';
import { isEarlyCall, isGuess, runOf } from '../../runtime/early-calls.ts';
import type { Feature } from '../../runtime/feature.ts';
import { serverOf } from '../../runtime/server-limits.ts';
import type { Shared } from '../../runtime/shared.ts';
import type { Step } from '../../runtime/steps.ts';
import { aroundBody, prepareBody } from '../../runtime/tool-bodies.ts';
import { createAdmission, type Place } from './admission.ts';

/** A call alone that takes this much longer than a suspected queue's service time shows that calls just vary. */
const SLOWER_THAN_SERVICE = 1.7;
/** We cannot tell when a server is done with a call that we abandoned. This outlasts most calls and rate limits. */
const PAUSE_AFTER_ABANDONED_MS = 2000;

/** The first sending of a read. */
interface Sending {
  exec: Exec;
  place: Place;
  start: number;
  /** Infinity while it is in flight. */
  end: number;
  hasSucceeded: boolean;
}

export function installFussyServers(feature: Feature, { catalog, effects, serverLimits, stepOf }: Shared): void {
  const admit = createAdmission((server) => serverLimits.of(server)?.atOnce ?? Number.POSITIVE_INFINITY);
  /** By server, the step's sendings since that server was last idle. */
  const bursts = new WeakMap<Step, Map<string, Sending[]>>();
  const guessedAt = new WeakMap<Step, Set<string>>();
  const startedEarlyAt = new WeakMap<Step, Set<string>>();
  /** The servers that got an early call from an attempt at the step's response that then broke, and may be busy. */
  const abandonedAt = new WeakMap<Step, Set<string>>();
  const modelCallIds = new WeakMap<Step, Set<string>>();

  const noteAloneMs = (step: Step, exec: Exec, ms: number | undefined) => {
    const run = runOf(step, exec);
    if (run) run.aloneMs = ms;
  };

  const joinBurst = (step: Step, sending: Sending): Sending[] => {
    const byServer = bursts.get(step) ?? new Map<string, Sending[]>();
    const burst = byServer.get(sending.place.server) ?? [];
    bursts.set(step, byServer.set(sending.place.server, burst));
    burst.push(sending);
    return burst;
  };

  const learnFromTiming = feature.guard((step: Step, server: string, burst: readonly Sending[]) => {
    bursts.get(step)?.delete(server);
    const served = burst.filter(({ hasSucceeded }) => hasSucceeded);
    const queue = detectQueue(served);
    if (queue) {
      for (const [index, { exec }] of served.entries()) noteAloneMs(step, exec, queue.serviceMs[index]);
      serverLimits.lower(server, queue.workers, Math.ceil(largest(queue.serviceMs)));
    }
    const suspectedMs = queue ? undefined : serverLimits.of(server)?.serviceMs;
    const isSlowAlone = ({ place, start, end }: Sending) =>
      place.crowd === 1 && end - start > SLOWER_THAN_SERVICE * (suspectedMs ?? Number.POSITIVE_INFINITY);
    if (served.some(isSlowAlone)) serverLimits.forget(server);
  });

  /** Waits at most once for each server. A cancel ends the wait. */
  const waitOutAbandoned = async (step: Step, { name, signal }: Exec) => {
    if (!abandonedAt.get(step)?.delete(serverOf(name))) return;
    await sleep(PAUSE_AFTER_ABANDONED_MS, undefined, { signal }).catch(() => {});
  };

  const sendAgainAlone = async (
    step: Step,
    failed: Sending,
    burst: readonly Sending[],
    body: () => Promise<unknown>,
  ) => {
    const { exec, place } = failed;
    const alone = await admit({ owner: step, server: place.server, mustBeAlone: true }, exec.signal);
    try {
      await waitOutAbandoned(step, exec);
      await sleep(pauseBeforeResend(failed, burst, performance.now()), undefined, { signal: exec.signal });
      const run = runOf(step, exec);
      if (run) run.wasResent = true;
      const start = performance.now();
      const value = await body().finally(() => noteAloneMs(step, exec, performance.now() - start));
      if (place.company !== 'other servers') serverLimits.lower(place.server, Math.max(1, place.crowd - 1));
      return value;
    } finally {
      alone.leave();
    }
  };

  const send = async (step: Step, exec: Exec, place: Place, body: () => Promise<unknown>) => {
    const sending = { exec, place, start: performance.now(), end: Number.POSITIVE_INFINITY, hasSucceeded: false };
    const burst = joinBurst(step, sending);
    const [outcome] = await Promise.allSettled([body()]);
    Object.assign(sending, { end: performance.now(), hasSucceeded: outcome.status === 'fulfilled' });
    noteAloneMs(step, exec, sending.end - sending.start);
    if (burst.every(({ end }) => Number.isFinite(end))) learnFromTiming(step, place.server, burst);
    place.leave();
    if (outcome.status === 'fulfilled') {
      abandonedAt.get(step)?.delete(place.server);
      return outcome.value;
    }
    // A guess or an early call that was dropped may still be running at the server, or have used up its rate limit.
    const followsDroppedCall = [guessedAt, abandonedAt].some((servers) => servers.get(step)?.has(place.server));
    const hadCompany = place.company !== 'none' || followsDroppedCall;
    if (!hadCompany || isGuess(exec) || exec.signal.aborted) throw outcome.reason;
    return sendAgainAlone(step, sending, burst, body);
  };

  feature.onSession(['tool/call'], (agent, data) => {
    const step = stepOf(agent);
    if (step) addTo(modelCallIds, step, (data as Exec).callId);
  });

  feature.watchResponses('inner', (agent) => {
    const step = stepOf(agent);
    if (step && startedEarlyAt.has(step)) abandonedAt.set(step, new Set(startedEarlyAt.get(step)));
    return undefined;
  });

  // Outside the timeout policy, so that waiting for a place is not held against the call.
  feature.around('tools/execute', 'outer', async (exec, next) => {
    const { agent, callId, name } = exec;
    const step = stepOf(agent);
    if (!agent || !step) return next();
    if (!effects.isRemoteRead(agent, name)) {
      // Such a call cannot be sent twice, so it waits beforehand.
      if (abandonedAt.has(step)) await waitOutAbandoned(step, exec);
      return next();
    }
    // A call that another tool makes from its body must not wait for that tool.
    if (!isEarlyCall(exec) && !step.widened.has(callId) && !modelCallIds.get(step)?.has(callId)) return next();
    const definition = catalog.definition(agent, name);
    if (!definition || isParallelInStock(definition, exec.arguments) || !prepareBody(step, definition)) return next();
    const server = serverOf(name);
    if (isEarlyCall(exec)) addTo(isGuess(exec) ? guessedAt : startedEarlyAt, step, server);
    const place = await admit({ owner: step, server, mustBeAlone: false }, exec.signal);
    aroundBody(exec, (body) => send(step, exec, place, body));
    return next().finally(place.leave);
  });
}

function addTo(sets: WeakMap<Step, Set<string>>, step: Step, value: string): void {
  sets.set(step, (sets.get(step) ?? new Set<string>()).add(value));
}
