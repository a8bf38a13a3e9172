/** The MCP server that the gateway proxies. Its troubles reach only the calls made to it. */
import { setTimeout as delay } from 'node:timers/promises';
import { type Bridge, type BridgeOptions, type McpResult, type McpTool, spawnBridge } from '../../../mod.ts';
import { check, type Schema } from '../../rules/schema.ts';
import { messageOf } from '../../rules/values.ts';

export const UPSTREAM_VARIABLE = 'DSH_SLIPSTREAM_UPSTREAM';
/** How long `tools/list` waits for a slow server. Its tools are announced as a list change once they come. */
const LIST_PATIENCE_MS = 5000;
const RESTART_AFTER_MS = 5000;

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
  readonly #options: BridgeOptions;
  readonly #events: UpstreamEvents;
  #bridge: Bridge | undefined;
  #diedAt: number | undefined;
  #isClosing = false;
  #tools: McpTool[] = [];
  #toolsWereListed = false;
  #refreshed: Promise<void> = Promise.resolve();

  constructor(options: BridgeOptions, events: UpstreamEvents) {
    this.#options = options;
    this.#events = events;
    this.#start();
  }

  /** The tools last heard of. Never rejects. */
  async listTools(): Promise<McpTool[]> {
    await Promise.race([this.#refreshed, delay(LIST_PATIENCE_MS, undefined, { ref: false })]);
    this.#toolsWereListed = true;
    return this.#tools;
  }

  /** A call is never repeated. One that finds the server dead for a while starts it again. */
  async callTool(name: string, args: object, signal: AbortSignal): Promise<McpResult> {
    if (this.#diedAt !== undefined && Date.now() - this.#diedAt >= RESTART_AFTER_MS) this.#start();
    if (!this.#bridge) throw new Error(`the upstream server ${this.#options.command} could not start`);
    return this.#bridge.callTool(name, args, signal);
  }

  async close(): Promise<void> {
    this.#isClosing = true;
    await this.#bridge?.close();
  }

  #start(): void {
    const died = (reason: unknown) => {
      this.#diedAt = Date.now();
      this.#report(reason);
    };
    this.#diedAt = undefined;
    try {
      this.#bridge = spawnBridge({ ...this.#options, onToolsChanged: () => this.#refresh() });
      this.#bridge.closed.then(died);
      this.#refresh();
    } catch (error) {
      died(error);
    }
  }

  /** Refreshes are chained so that an older list never replaces a newer one. */
  #refresh(): void {
    this.#refreshed = this.#refreshed
      .then(async () => {
        const tools = (await this.#bridge?.listTools()) ?? [];
        this.#tools = tools.filter((tool) => typeof tool?.name === 'string');
        this.#events.listed(this.#tools);
        if (this.#toolsWereListed) this.#events.toolsChanged();
      })
      .catch((error) => this.#report(error));
  }

  #report(problem: unknown): void {
    if (!this.#isClosing) this.#events.report(`upstream: ${messageOf(problem)}`);
  }
}
