/** Opens the wire for as long as the plugin runs, and tells it which fetches serve the model. */
import { messageOf } from '../../rules/values.ts';
import { mcpServers } from '../host/mcp-servers.ts';
import { openWire, type Wire } from '../host/wire.ts';
import { type Feature, warn } from './feature.ts';

export function installTraffic(feature: Feature): Wire {
  const isMcpUrl = (url: string) =>
    mcpServers(feature.ctx).some(({ row }) => row.url && URL.canParse(row.url) && new URL(row.url).href === url);
  const wire = openWire(feature.guard(isMcpUrl), (error) =>
    warn(feature.ctx, `stopped watching some requests after a fault: ${messageOf(error)}`),
  );
  feature.wrapStreams('inner', (request, next) => wire.follow(request, next()));
  feature.onStop(wire.close);
  return wire;
}
