/** Sets up prefetch in the configured mode. */
import { setTimeout as sleep } from 'node:timers/promises';
import { userText } from '../../../../mod.ts';
import { isRecord, isTextList } from '../../../rules/values.ts';
import type { PrefetchConfig } from '../../config.ts';
import type { Agent } from '../../host/types.ts';
import { isEarlyCall, type RunAhead } from '../../runtime/early-calls.ts';
import { type Feature, warn } from '../../runtime/feature.ts';
import type { Shared } from '../../runtime/shared.ts';
import type { Trust } from '../../runtime/trust.ts';
import { installInterceptor } from './interceptor.ts';
import { createSidecar } from './sidecar.ts';
import { installSidecarTools } from './sidecar-tools.ts';

const STATUS_TIMEOUT_MS = 500;
/** Tools that register after the first request would change the tool table, so start-up waits this long at most. */
const FIRST_LIST_MS = 2000;

export interface Prefetch {
  /** Only in the modes that register the sidecar's tools. */
  ready?: Promise<void>;
  /** Lines for status. */
  report(): Promise<string[]>;
}

export function installPrefetch(
  feature: Feature,
  config: PrefetchConfig,
  { runAhead, trust, ...shared }: Shared & { runAhead?: RunAhead; trust: Trust },
): Prefetch {
  const { mode } = config;
  if (mode === 'probe') return installProbe(feature);
  const sidecar = createSidecar(feature, config);
  const tools = mode === 'interceptor' ? undefined : installSidecarTools(feature, config.toolPrefix, sidecar);
  const hasGuessRules = () => config.tools.length > 0 || trust.allowsGuesses();
  const isSidecarTool = (name: string) => !!tools?.has(name);
  const interceptor =
    mode !== 'tools' && runAhead
      ? installInterceptor(feature, config, { sidecar, runAhead, hasGuessRules, isSidecarTool }, shared)
      : undefined;

  return {
    ready: tools && Promise.race([tools.ready, sleep(FIRST_LIST_MS, undefined, { ref: false })]),
    async report() {
      if (sidecar.state() === 'not started') {
        return [
          hasGuessRules()
            ? 'sidecar not started: no allowed tool yet'
            : 'idle until you allow tools: /slipstream trust SERVER guess',
        ];
      }
      const signal = AbortSignal.timeout(STATUS_TIMEOUT_MS);
      const [stats, drift] = await Promise.all(
        ['gw_stats', 'gw_tool_catalog'].map((tool) => sidecar.ask(tool, {}, signal)),
      );
      const listed = (label: string, names: unknown) =>
        isTextList(names) && names.length
          ? [`${label}: ${names.slice(0, 5).join(', ')}${names.length > 5 ? ` and ${names.length - 5} more` : ''}`]
          : [];
      const steps = isRecord(stats?.model) ? `, learned from ${stats.model.steps} steps` : '';
      return [
        `sidecar ${sidecar.state()}${steps}`,
        ...listed('resting after misses', interceptor?.resting()),
        ...listed('drift, learned but gone', drift?.missing),
        ...listed('drift, parameters changed', drift?.changed),
        ...listed('notices', stats?.notices),
      ];
    },
  };
}

function installProbe(feature: Feature): Prefetch {
  const hasUserMessage = new WeakSet<Agent>();
  feature.onSession(['user/message'], (agent, message) => {
    if (agent.session.header.origin !== 'subagent' && userText(message) !== undefined) hasUserMessage.add(agent);
  });
  feature.on('tools/result', (exec) => {
    const found = exec.agent && hasUserMessage.has(exec.agent) ? 'found' : 'not found';
    if (!isEarlyCall(exec)) warn(feature.ctx, `probe: agent ${exec.agent?.id}, user message ${found}`);
  });
  return { report: async () => ['probe mode: logs each call and guesses nothing'] };
}
