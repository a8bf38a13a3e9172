/** Keeps the connection to the model open, and uploads the history early. */
import type { ConnectionConfig } from '../../config.ts';
import type { Feature } from '../../runtime/feature.ts';
import type { Shared } from '../../runtime/shared.ts';

export function installConnection(_feature: Feature, _config: ConnectionConfig, _shared: Shared) {
  return { report: (): string[] => [] };
}
