/** Registers the sidecar's own tools, and those that it proxies, as native dsh tools. */
import type { Bridge, McpResult, McpTool } from '../../../../mod.ts';
import { fieldsOf, messageOf } from '../../../rules/values.ts';
import type { PrefetchConfig } from '../../config.ts';
import { textBlocks, textOf } from '../../host/messages.ts';
import type { Definition } from '../../host/types.ts';
import { type Feature, warn } from '../../runtime/feature.ts';
import type { Shared } from '../../runtime/shared.ts';
import { installUpstreamGuesses, type UpstreamParts } from './upstream-guesses.ts';

export interface SidecarTools {
  /** Resolves when the first list has been registered, or could not be had. */
  ready: Promise<void>;
  has(name: string): boolean;
}

export function installSidecarTools(
  feature: Feature,
  config: PrefetchConfig,
  { sidecar, latencies }: Omit<UpstreamParts, 'tools'>,
  shared: Shared,
): SidecarTools {
  const registered = new Map<string, McpTool>();
  const unregisters: (() => unknown)[] = [];
  // Someone else's sidecar has no upstream of ours, and cannot be asked to guess.
  const stepFor =
    config.upstream && config.tools.length && !config.sidecar
      ? installUpstreamGuesses(feature, config, { sidecar, latencies, tools: registered }, shared)
      : undefined;
  let listed = '';
  let syncing = Promise.resolve();

  const unregisterAll = () => {
    for (const unregister of unregisters.splice(0)) unregister();
    registered.clear();
  };

  const define = (name: string, tool: McpTool): Definition & Pick<McpTool, 'annotations'> => ({
    name,
    description: tool.description ?? '',
    parameters: tool.inputSchema,
    annotations: tool.annotations,
    output: {
      schema: { type: 'object', properties: { content: { type: 'array', items: {} }, structuredContent: {} } },
      render: (_args, value) => textBlocks(describe(value as McpResult)),
    },
    async execute(given, { agent, signal }) {
      const bridge = sidecar.bridge();
      if (!bridge) throw new Error('the sidecar is down, and is being started again');
      const args = fieldsOf(given);
      const session = { session_id: agent?.id };
      // The model must not be able to name another session.
      const safeArgs = tool.name.startsWith('gw_') && 'session_id' in args ? { ...args, ...session } : args;
      const step = stepFor?.(agent, name);
      const [startedAt, wasSlow] = [performance.now(), latencies.isSlow(name)];
      const {
        isError,
        content = [],
        structuredContent,
      } = await bridge.callTool(tool.name, safeArgs, signal, { ...session, step });
      if (isError) throw new Error(describe({ content }));
      // Once a tool counts as slow, a guess may have answered, and then the time says nothing about the tool.
      if (step && !wasSlow) latencies.record(name, performance.now() - startedAt);
      return structuredContent === undefined ? { content } : { content, structuredContent };
    },
  });

  // The tools stay registered while the sidecar restarts, so the tool table does not change.
  const sync = async (bridge: Bridge) => {
    const tools = await bridge.listTools().catch(() => undefined);
    if (!tools || JSON.stringify(tools) === listed || !feature.isActive()) return;
    listed = JSON.stringify(tools);
    unregisterAll();
    for (const tool of tools) {
      const name = (config.toolPrefix + tool.name).replace(/[^\w-]/g, '_').slice(0, 64);
      try {
        unregisters.push(feature.ctx.tools.register(define(name, tool)));
        registered.set(name, tool);
      } catch (error) {
        warn(feature.ctx, `left out the sidecar's ${name} (try prefetch.toolPrefix): ${messageOf(error)}`);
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
