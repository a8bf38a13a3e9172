/** Keeps the connections to the model and to HTTP MCP servers open, and uploads the history early. */
import type { ConnectionConfig } from '../../config.ts';
import type { Feature } from '../../runtime/feature.ts';
import type { Shared } from '../../runtime/shared.ts';
import { createEarlyUploads } from './early-upload.ts';
import { mcpInterceptor } from './mcp.ts';
import { type ModelParts, modelInterceptor } from './model.ts';
import { statusLines } from './status.ts';
import { createTransport } from './transport.ts';

export function installConnection(feature: Feature, config: ConnectionConfig, shared: Shared) {
  const { wire, say } = shared;
  const transport = createTransport(feature, shared);
  const uploads = createEarlyUploads();
  const neighbours = { hasWrapper: false, choosesSockets: false };
  const parts: ModelParts = { config, wire, transport, uploads, neighbours };

  feature.onStop(wire.intercept('model', modelInterceptor(feature, parts)));
  if (config.keepAlive) feature.onStop(wire.intercept('mcp', mcpInterceptor(feature, wire, transport)));
  if (config.earlyUpload) {
    feature.onSession(['turn/end'], uploads.drop);
    feature.on('agent/disposed', ({ agent }) => uploads.drop(agent));
    feature.onStop(uploads.dropAll);
  }
  return { report: (): string[] => statusLines(parts, say) };
}
