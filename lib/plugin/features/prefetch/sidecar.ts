/** Keeps the prediction sidecar running while it is wanted. Nothing ever waits for it. */
import { fileURLToPath } from 'node:url';
import { type Bridge, type BridgeError, type BridgeOptions, spawnBridge } from '../../../../mod.ts';
import { parseArguments } from '../../../rules/calls.ts';
import { keepRunning, type Restarter } from '../../../rules/restart.ts';
import { isRecord, messageOf } from '../../../rules/values.ts';
import { dshHome, statePath } from '../../../state/files.ts';
import type { PrefetchConfig } from '../../config.ts';
import { textOf } from '../../host/messages.ts';
import { debug, type Feature, warn } from '../../runtime/feature.ts';

/** Past this a hung sidecar would only fill our memory. */
const MAX_UNANSWERED = 500;

export type SidecarState =
  { kind: 'not started' } | { kind: 'running'; pid?: number } | { kind: 'down'; reason: string };

export interface Sidecar {
  /** Starts it the first time. Undefined while it is down. */
  bridge(): Bridge | undefined;
  /** The structured answer, or undefined on any failure. */
  ask(tool: string, args: object, signal?: AbortSignal): Promise<Record<string, unknown> | undefined>;
  /** `listener` is called for each new process, and when its tools change. */
  onTools(listener: (bridge: Bridge) => void): void;
  state(): SidecarState;
}

export function createSidecar(feature: Feature, config: PrefetchConfig): Sidecar {
  const listeners: ((bridge: Bridge) => void)[] = [];
  let restarter: Restarter<Bridge> | undefined;
  let unanswered = 0;
  let state: SidecarState = { kind: 'not started' };
  let hasWarned = false;

  const announce = feature.guard((bridge: Bridge) => {
    for (const listener of listeners) listener(bridge);
  });

  const start = () => {
    const bridge: Bridge = spawnBridge({ ...sidecarProgram(config), onToolsChanged: () => announce(bridge) });
    state = { kind: 'running', pid: bridge.pid };
    debug(`sidecar: running as process ${bridge.pid}`);
    announce(bridge);
    return bridge;
  };

  const onDeath = feature.guard((error: unknown) => {
    // Only the first line: a sidecar's stderr can hold what it was sent.
    const [reason = ''] = messageOf(error).split('\n');
    state = { kind: 'down', reason };
    debug(`sidecar: ${messageOf(error)}`);
    if (!hasWarned) warn(feature.ctx, `the prefetch sidecar is down: ${reason}. Calls run as usual while it restarts.`);
    hasWarned = true;
  });

  feature.onStop(() => restarter?.stop());

  const bridge = feature.guard(() => {
    restarter ??= keepRunning(start, onDeath);
    return restarter.current();
  });

  return {
    bridge,
    state: () => state,
    onTools: (listener) => void listeners.push(listener),
    async ask(tool, args, signal) {
      const target = unanswered < MAX_UNANSWERED && bridge();
      if (!target) return undefined;
      unanswered++;
      try {
        const { isError, structuredContent, content } = await target.callTool(tool, args, signal);
        const answer = structuredContent ?? parseArguments(textOf(content));
        return !isError && isRecord(answer) ? answer : undefined;
      } catch (error) {
        // A sidecar that has hung is closed, so that it is started again.
        if ((error as BridgeError).code === 'TIMEOUT') target.close();
        return undefined;
      } finally {
        unanswered--;
      }
    },
  };
}

export function sidecarProgram({
  sidecar,
  upstream,
  predictor,
  autoModelSwap,
  initTimeoutMs,
  callTimeoutMs,
}: PrefetchConfig): BridgeOptions {
  const timeouts = { initTimeoutMs, callTimeoutMs };
  const home = { DSH_HOME: dshHome(), DSH_SLIPSTREAM_STATE_DIR: statePath() };
  if (sidecar) return { ...sidecar, ...timeouts, env: { ...home, ...sidecar.env } };
  const cli = fileURLToPath(new URL('./cli.js', import.meta.url));
  return {
    command: process.execPath,
    args: [cli, 'gateway', '--predictor', predictor, ...(autoModelSwap ? [] : ['--no-auto-swap'])],
    env: {
      ...home,
      // In dsh's desktop app, `execPath` is Electron.
      ELECTRON_RUN_AS_NODE: '1',
      // Not on the command line, where other users could read its secrets.
      ...(upstream && { DSH_SLIPSTREAM_UPSTREAM: JSON.stringify({ ...upstream, ...timeouts }) }),
    },
    ...timeouts,
  };
}
