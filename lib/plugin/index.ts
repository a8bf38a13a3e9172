/** The dsh plugin. Features that are added first wrap those added later. */
import { installCommand, registerFailure } from './command/index.ts';
import { type Config, parseConfig } from './config.ts';
import { installConnection } from './features/connection/index.ts';
import { installFussyServers } from './features/fussy-servers/index.ts';
import { installGate } from './features/gate/index.ts';
import { installMetrics } from './features/metrics/index.ts';
import { installOverlap } from './features/overlap/index.ts';
import { installPrefetch } from './features/prefetch/index.ts';
import { installRepairs } from './features/repairs/index.ts';
import { installRunAhead } from './features/run-ahead/index.ts';
import { installSoftInterrupt } from './features/soft-interrupt.ts';
import { PACKAGE_NAME } from './host/messages.ts';
import type { Context } from './host/types.ts';
import { NEEDS } from './host/versions.ts';
import { installCatalog } from './runtime/catalog.ts';
import { createEffects } from './runtime/effects.ts';
import { createFeatures, debug } from './runtime/feature.ts';
import { createSay } from './runtime/language.ts';
import { installServerLimits } from './runtime/server-limits.ts';
import { installSteps } from './runtime/steps.ts';
import { createTallies } from './runtime/tally.ts';
import { installTraffic } from './runtime/traffic.ts';
import { installTrust, NO_TRUST } from './runtime/trust.ts';

export { runOneShot } from './command/one-shot.ts';

export const name: string = PACKAGE_NAME;
export const inject: string[] = ['tools', 'agents'];

/** Never throws, since that would stop all of dsh. */
export async function apply(ctx: Context, row?: unknown): Promise<void> {
  try {
    const config = parseConfig(row);
    debug('config accepted');
    await install(ctx, config);
    debug('ready');
  } catch (error) {
    registerFailure(ctx, row, error);
  }
}

function install(ctx: Context, config: Config): Promise<void> | undefined {
  const { loop } = config;
  const features = createFeatures(ctx);
  const { add } = features;

  const core = add('core', config, NEEDS.core, (feature) => ({
    catalog: installCatalog(feature),
    wire: installTraffic(feature),
    serverLimits: installServerLimits(feature),
    tallies: createTallies(),
    say: createSay(ctx, config.language),
    stepOf: installSteps(feature, loop?.maxParallelToolCalls),
  }));
  if (!core) throw new Error(features.states.get('core'));
  const trust = add('trust', core, [], installTrust) ?? NO_TRUST;
  const shared = { ...core, effects: createEffects(config, core.catalog, trust) };
  const startsEarly = loop?.enableStreamingTools || config.prefetch;
  const interruptible = loop?.enableSteeringSoftInterrupt && loop.interruptible;

  const gate = add('gate', config.gate, NEEDS.gate, installGate, shared);
  const runAhead = add('run-ahead', startsEarly && config, NEEDS.runAhead, installRunAhead, shared);
  add('overlap', loop, NEEDS.overlap, installOverlap, shared);
  const totalsOf = add('metrics', shared, [], installMetrics, loop?.enableStreamingTools ? trust : NO_TRUST);
  add('fussy servers', (loop || config.prefetch) && shared, [], installFussyServers);
  const prefetch = add('prefetch', config.prefetch, NEEDS.prefetch, installPrefetch, { ...shared, runAhead, trust });
  add('repairs', loop, [], installRepairs, shared);
  add('soft interrupt', interruptible, [], installSoftInterrupt, shared, !!loop?.repair);
  const connection = add('connection', config.connection, [], installConnection, shared);

  installCommand(ctx, { config, features, trust, gate, prefetch, connection, totalsOf }, shared);
  return prefetch?.ready;
}
