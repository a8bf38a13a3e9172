/** Sees each response first, and passes it on, mends it, or fails it so that dsh asks again. */
import type { LoopConfig } from '../../config.ts';
import type { Feature } from '../../runtime/feature.ts';
import type { Shared } from '../../runtime/shared.ts';
import { installDsmlRecovery } from './dsml-recovery.ts';
import { installRetries } from './retries.ts';

export function installRepairs(feature: Feature, config: LoopConfig, shared: Shared): void {
  if (config.dsml) installDsmlRecovery(feature, config.dsml, shared);
  if (config.maxTransientRetries) installRetries(feature, config.maxTransientRetries, shared);
}
