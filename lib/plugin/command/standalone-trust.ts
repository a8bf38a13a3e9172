/** Trust for the command line, which boots a profile for one command, perhaps with the plugin switched off. */
import type { Say } from '../../rules/language.ts';
import type { Context } from '../host/types.ts';
import { installCatalog } from '../runtime/catalog.ts';
import { createFeatures } from '../runtime/feature.ts';
import { installTraffic } from '../runtime/traffic.ts';
import { installTrust, NO_TRUST, type Trust } from '../runtime/trust.ts';

/** Call it before the profile's MCP servers have connected, so that it hears them. */
export function standaloneTrust(ctx: Context, say: Say): Trust {
  const trust = createFeatures(ctx).add('trust', true, [], (feature) =>
    installTrust(feature, { catalog: installCatalog(feature), wire: installTraffic(feature), say }),
  );
  return trust ?? NO_TRUST;
}
