/** The MCP server that the gateway proxies. Its troubles reach only the calls made to it. */
import { setTimeout as delay } from 'node:timers/promises';
import {
  type Bridge,
  type BridgeError,
  type BridgeOptions,
  type McpResult,
  type McpTool,
  spawnBridge,
} from '../../../mod.ts';
import { keepRunning, type Restarter } from '../../rules/restart.ts';
import { check, type Schema } from '../../rules/schema.ts';
import { messageOf } from '../../rules/values.ts';

export const UPSTREAM_VARIABLE = 'DSH_SLIPSTREAM_UPSTREAM';
/** How long `tools/list` waits for a slow server. Its tools are announced as a list change once they come. */
const LIST_PATIENCE_MS = 5000;

const TIMEOUT: Schema = { type: 'number', minimum: 1, maximum: 2 ** 31 - 1 };
const OPTIONS: Schema = {
  type: 'object',
  required: ['command'],
  properties: {
    command: { type: 'string', minLength: 1 },
    args: { type: 'array', items: { type: 'string' } },
    cwd: { type: 'string' },
    env: { type: 'object', additionalProperties: { type: 'string' } },
    initTimeoutMs: TIMEOUT,
    callTimeoutMs: TIMEOUT,
  },
};

export function parseUpstream(json: string): BridgeOptions {
  let options: BridgeOptions;
  try {
    options = JSON.parse(json, (key, value) => (key ? (value ?? undefined) : value));
  } catch {
    // The parser's own message quotes the text, which may hold a secret.
    throw new Error(`${UPSTREAM_VARIABLE} must be JSON such as {"command": "node", "args": ["server.js"]}`);
  }
  check(options, OPTIONS, UPSTREAM_VARIABLE);
  return options;
}

export interface UpstreamEvents {
  /** Every list, the first included. */
  listed(tools: McpTool[]): void;
  toolsChanged(): void;
  report(line: string): void;
}

export class Upstream {
  readonly #events: UpstreamEvents;
  readonly #server: Restarter<Bridge>;
  #lastDeath: unknown;
  #tools: McpTool[] = [];
  #toolsWereListed = false;
  #refreshed: Promise<void> = Promise.resolve();

  constructor(options: BridgeOptions, events: UpstreamEvents) {
    this.#events = events;
    const start = () => {
      const bridge: Bridge = spawnBridge({ ...options, onToolsChanged: () => this.#refresh(bridge) });
      this.#refresh(bridge);
      return bridge;
    };
    this.#server = keepRunning(start, (reason) => {
      this.#lastDeath = reason;
      events.report(`upstream: ${messageOf(reason)}`);
    });
  }

  /** The tools last heard of. Never rejects. */
  async listTools(): Promise<McpTool[]> {
    await Promise.race([this.#refreshed, delay(LIST_PATIENCE_MS, undefined, { ref: false })]);
    this.#toolsWereListed = true;
    return this.#tools;
  }

  /** A call is never repeated. While the server is down, it fails with the reason. */
  async callTool(name: string, args: object, signal: AbortSignal): Promise<McpResult> {
    const bridge = this.#server.current();
    if (!bridge) throw this.#lastDeath;
    return bridge.callTool(name, args, signal);
  }

  close(): Promise<void> {
    return this.#server.stop();
  }

  /** Refreshes are chained so that an older list never replaces a newer one. */
  #refresh(bridge: Bridge): void {
    this.#refreshed = this.#refreshed
      .then(async () => {
        this.#tools = (await bridge.listTools()).filter((tool) => typeof tool?.name === 'string');
        this.#events.listed(this.#tools);
        if (this.#toolsWereListed) this.#events.toolsChanged();
      })
      .catch((error: BridgeError) => {
        if (error.code !== 'CLOSED') this.#events.report(`upstream: ${messageOf(error)}`);
      });
  }
}
