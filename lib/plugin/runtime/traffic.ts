/** Opens the wire for as long as the plugin runs, and tells it which fetches serve the model. */
import { messageOf } from '../../rules/values.ts';
import { isMcpUrl } from '../host/mcp-servers.ts';
import { openWire, type Wire } from '../host/wire.ts';
import { type Feature, warn } from './feature.ts';

export function installTraffic(feature: Feature): Wire {
  const wire = openWire(
    feature.guard((url) => isMcpUrl(feature.ctx, url)),
    (error) => warn(feature.ctx, `stopped watching some requests after a fault: ${messageOf(error)}`),
  );
  feature.wrapStreams('inner', (request, next) => wire.follow(request, next()));
  feature.onStop(wire.close);
  return wire;
}
