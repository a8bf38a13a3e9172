/** Keeps the prediction sidecar running while it is wanted. Nothing ever waits for it. */
import { fileURLToPath } from 'node:url';
import { type Bridge, type BridgeOptions, spawnBridge } from '../../../../mod.ts';
import { parseArguments } from '../../../rules/calls.ts';
import { isRecord, messageOf } from '../../../rules/values.ts';
import { dshHome } from '../../../state/files.ts';
import type { PrefetchConfig } from '../../config.ts';
import { textOf } from '../../host/messages.ts';
import { debug, type Feature, warn } from '../../runtime/feature.ts';

const FIRST_RESTART_MS = 250;
const MAX_RESTART_MS = 60_000;
/** Past this a hung sidecar would only fill our memory. */
const MAX_UNANSWERED = 500;

export interface Sidecar {
  /** Starts it the first time. Undefined while it is down. */
  bridge(): Bridge | undefined;
  /** The structured answer, or undefined on any failure. */
  ask(tool: string, args: object, signal?: AbortSignal): Promise<Record<string, unknown> | undefined>;
  /** `listener` is called for each new process, and when its tools change. */
  onTools(listener: (bridge: Bridge) => void): void;
  state(): string;
}

export function createSidecar(feature: Feature, config: PrefetchConfig): Sidecar {
  const listeners: ((bridge: Bridge) => void)[] = [];
  let current: Bridge | undefined;
  let restart: NodeJS.Timeout | undefined;
  let failures = 0;
  let unanswered = 0;
  let state = 'not started';
  let hasWarned = false;

  const announce = feature.guard(() => {
    for (const listener of listeners) if (current) listener(current);
  });

  const start = feature.guard(() => {
    restart = undefined;
    const startedAt = performance.now();
    const bridge = spawnBridge({ ...sidecarProgram(config), onToolsChanged: announce });
    current = bridge;
    state = `running as process ${bridge.pid}`;
    debug(`sidecar: ${state}`);
    bridge.closed.then(
      feature.guard((reason) => {
        current = undefined;
        // Only the first line: a sidecar's stderr can hold what it was sent.
        state = `down: ${messageOf(reason).split('\n')[0]}`;
        debug(`sidecar: ${messageOf(reason)}`);
        if (!hasWarned) warn(feature.ctx, `the prefetch sidecar is ${state}. Calls run as usual while it restarts.`);
        hasWarned = true;
        if (performance.now() - startedAt > MAX_RESTART_MS) failures = 0;
        restart = setTimeout(start, Math.min(FIRST_RESTART_MS * 2 ** failures++, MAX_RESTART_MS)).unref();
      }),
    );
    announce();
  });

  feature.onStop(() => {
    clearTimeout(restart);
    return current?.close();
  });

  const bridge = () => {
    if (!current && !restart) start();
    return current;
  };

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
        if (/did not answer/.test(messageOf(error))) target.close();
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
  const home = { DSH_HOME: dshHome() };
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
