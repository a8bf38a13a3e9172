/** Registers the sidecar's own tools, and those that it proxies, as native dsh tools. */
import type { Bridge, McpResult, McpTool } from '../../../../mod.ts';
import { isRecord, messageOf } from '../../../rules/values.ts';
import { textBlocks, textOf } from '../../host/messages.ts';
import type { Definition } from '../../host/types.ts';
import { type Feature, warn } from '../../runtime/feature.ts';
import type { Sidecar } from './sidecar.ts';

export interface SidecarTools {
  /** Resolves when the first list has been registered, or could not be had. */
  ready: Promise<void>;
  has(name: string): boolean;
}

export function installSidecarTools(feature: Feature, prefix: string, sidecar: Sidecar): SidecarTools {
  const registered = new Map<string, () => unknown>();
  let listed = '';
  let syncing = Promise.resolve();

  const unregisterAll = () => {
    for (const unregister of registered.values()) unregister();
    registered.clear();
  };

  const define = (tool: McpTool): Definition & Pick<McpTool, 'annotations'> => ({
    name: (prefix + tool.name).replace(/[^\w-]/g, '_').slice(0, 64),
    description: tool.description ?? '',
    parameters: tool.inputSchema,
    annotations: tool.annotations,
    output: {
      schema: { type: 'object', properties: { content: { type: 'array', items: {} }, structuredContent: {} } },
      render: (_args, value) => textBlocks(describe(value as McpResult)),
    },
    async execute(given, { agent, signal }) {
      const bridge = sidecar.bridge();
      if (!bridge) throw new Error(`the sidecar is ${sidecar.state()}`);
      const args = isRecord(given) ? given : {};
      const session = { session_id: agent?.id };
      // The model must not be able to name another session.
      const own = tool.name.startsWith('gw_') && 'session_id' in args ? { ...args, ...session } : args;
      const { isError, content = [], structuredContent } = await bridge.callTool(tool.name, own, signal, session);
      if (isError) throw new Error(describe({ content }));
      return structuredContent === undefined ? { content } : { content, structuredContent };
    },
  });

  // The tools stay registered while the sidecar restarts, so the tool table does not change.
  const sync = async (bridge: Bridge) => {
    const tools = await bridge.listTools().catch(() => undefined);
    if (!tools || JSON.stringify(tools) === listed || !feature.isActive()) return;
    listed = JSON.stringify(tools);
    unregisterAll();
    for (const definition of tools.map(define)) {
      try {
        registered.set(definition.name, feature.ctx.tools.register(definition));
      } catch (error) {
        warn(feature.ctx, `left out the sidecar's ${definition.name} (try prefetch.toolPrefix): ${messageOf(error)}`);
      }
    }
  };

  sidecar.onTools((bridge) => {
    syncing = syncing.then(() => feature.guard(sync)(bridge));
  });
  feature.onStop(unregisterAll);
  sidecar.bridge();
  return { ready: syncing, has: (name) => registered.has(name) };
}

function describe({ content }: McpResult): string {
  const blocks = content.flatMap((block) => (block.type === 'text' ? block : textBlocks(`[${block.type} not shown]`)));
  return textOf(blocks) || '(no output)';
}
