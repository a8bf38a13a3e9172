/** Sets up prefetch in the configured mode. */
import { setTimeout as sleep } from 'node:timers/promises';
import { userText } from '../../../../mod.ts';
import type { PrefetchConfig } from '../../config.ts';
import type { Agent } from '../../host/types.ts';
import { isEarlyCall, type RunAhead } from '../../runtime/early-calls.ts';
import { type Feature, warn } from '../../runtime/feature.ts';
import type { Shared } from '../../runtime/shared.ts';
import type { Trust } from '../../runtime/trust.ts';
import { createLatencies } from './guess-limits.ts';
import { installInterceptor } from './interceptor.ts';
import { createSidecar } from './sidecar.ts';
import { installSidecarTools } from './sidecar-tools.ts';
import { describePrefetch } from './status.ts';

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
  if (mode === 'probe') return installProbe(feature, shared);
  const sidecar = createSidecar(feature, config);
  const latencies = createLatencies(config.minLatencyMs, (line) => warn(feature.ctx, line));
  feature.onSession(['turn/end'], latencies.save);
  const tools =
    mode === 'interceptor' ? undefined : installSidecarTools(feature, config, { sidecar, latencies }, shared);
  const hasGuessRules = () => config.tools.length > 0 || trust.allowsGuesses();
  const isSidecarTool = (name: string) => !!tools?.has(name);
  const interceptor =
    mode !== 'tools' && runAhead
      ? installInterceptor(feature, config, { sidecar, latencies, runAhead, hasGuessRules, isSidecarTool }, shared)
      : undefined;

  return {
    ready: tools && Promise.race([tools.ready, sleep(FIRST_LIST_MS, undefined, { ref: false })]),
    report: () =>
      describePrefetch(sidecar, { hasGuessRules: hasGuessRules(), resting: interceptor?.resting() ?? [] }, shared.say),
  };
}

function installProbe(feature: Feature, { say }: Shared): Prefetch {
  const hasUserMessage = new WeakSet<Agent>();
  feature.onSession(['user/message'], (agent, message) => {
    if (agent.session.header.origin !== 'subagent' && userText(message) !== undefined) hasUserMessage.add(agent);
  });
  feature.on('tools/result', (exec) => {
    const found = exec.agent && hasUserMessage.has(exec.agent) ? 'found' : 'not found';
    if (!isEarlyCall(exec)) warn(feature.ctx, `probe: agent ${exec.agent?.id}, user message ${found}`);
  });
  return {
    report: async () => [say('probe mode: logs each call and guesses nothing', '探测模式：记录每次调用，不做预取')],
  };
}
