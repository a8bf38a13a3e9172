/** Cuts a response that has begun and then fallen silent, unless its server is known to go on after such a pause. */
import { warn } from '../../runtime/feature.ts';
import type { Attempt } from './attempt.ts';
import { giveUp, mayRetry } from './remedies.ts';

/** A timer that is set again for each chunk would cost more than the rest of the stage, so one clock ticks instead. */
const TICKS_PER_TIMEOUT = 20;

export interface SilenceWatch {
  /** More of the response has arrived. Waiting for its first token is left to dsh: the request may be in a queue. */
  hear(): void;
  wasCut(): boolean;
  stop(): void;
}

export function watchSilence(attempt: Attempt): SilenceWatch {
  const { feature, config, request, exchange, slowRoutes } = attempt;
  const timeoutMs = config.repair ? config.silenceTimeoutMs : 0;
  const route = `${request.provider}/${request.model}`;
  let clock: NodeJS.Timeout | undefined;
  let silentTicks = 0;
  let wasCut = false;

  const tick = feature.guard(() => {
    silentTicks++;
    if (!exchange.hangUp) return;
    // The response is whole and only its end marker is missing, so there is nothing to wait for.
    if (silentTicks === 2 && exchange.ending().missingEvent) return exchange.hangUp();
    // The first tick may come at once after a chunk, so it does not count.
    if (silentTicks !== TICKS_PER_TIMEOUT + 1) return;
    if (exchange.ending().missingEvent) return exchange.hangUp();
    if (slowRoutes.has(route)) return;
    wasCut = mayRetry(attempt, 'silence');
    if (wasCut) exchange.hangUp();
    else warn(feature.ctx, giveUp(attempt, 'silence'));
  });

  return {
    hear() {
      if (silentTicks >= TICKS_PER_TIMEOUT && !wasCut) slowRoutes.add(route);
      silentTicks = 0;
      if (timeoutMs) clock ??= setInterval(tick, timeoutMs / TICKS_PER_TIMEOUT).unref();
    },
    wasCut: () => wasCut,
    stop: () => clearInterval(clock),
  };
}
