/** The dsh plugin. Features that are added first wrap those added later. */
import { messageOf } from '../common/values.ts';
import { installCatalog } from './catalog.ts';
import { createHandler, registerCommand } from './command.ts';
import { type Config, parseConfig } from './config.ts';
import { installDsmlRecovery } from './dsml-recovery.ts';
import { createEffects } from './effects.ts';
import { createFeatures, debug, warn } from './features.ts';
import { installGate } from './gate/index.ts';
import { type Context, NEEDS, PACKAGE_NAME } from './host.ts';
import { installMetrics } from './metrics.ts';
import { installOverlap } from './overlap/index.ts';
import { installPrefetch } from './prefetch/index.ts';
import { installRetries } from './retries.ts';
import { installRunAhead } from './run-ahead/index.ts';
import { createTallies } from './shared.ts';
import { installSoftInterrupt } from './soft-interrupt.ts';
import { installSteps } from './steps.ts';
import { installTrust, NO_TRUST } from './trust.ts';

export { runOneShot } from './one-shot.ts';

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
    const line = `the plugin is off: ${messageOf(error)}`;
    warn(ctx, line);
    registerCommand(ctx, () => `Slipstream: ${line}`);
  }
}

function install(ctx: Context, config: Config): Promise<void> | undefined {
  const { loop } = config;
  const features = createFeatures(ctx);
  const { add } = features;

  const core = add('core', config, NEEDS.core, (feature) => ({
    catalog: installCatalog(feature),
    stepOf: installSteps(feature, loop?.maxParallelToolCalls),
  }));
  if (!core) throw new Error(features.states.get('core'));
  const trust = add('trust', core.catalog, [], installTrust) ?? NO_TRUST;
  const shared = { ...core, effects: createEffects(config, core.catalog, trust), tally: createTallies() };
  const startsEarly = loop?.enableStreamingTools || config.prefetch;
  const interruptible = loop?.enableSteeringSoftInterrupt && loop.interruptible;

  const gate = add('gate', config.gate, NEEDS.gate, installGate, shared);
  const runAhead = add('run-ahead', startsEarly && config, NEEDS.runAhead, installRunAhead, shared);
  add('overlap', loop, NEEDS.overlap, installOverlap, shared);
  const totalsOf = add('metrics', shared, [], installMetrics);
  const prefetch = add('prefetch', config.prefetch, NEEDS.prefetch, installPrefetch, { ...shared, runAhead, trust });
  add('DSML', loop?.dsml, [], installDsmlRecovery, { ...shared, gate });
  add('retries', loop?.maxTransientRetries, [], installRetries, shared);
  add('soft interrupt', interruptible, [], installSoftInterrupt, shared);

  registerCommand(ctx, createHandler(ctx, { config, features, trust, gate, prefetch, totalsOf }, shared));
  return prefetch?.ready;
}
