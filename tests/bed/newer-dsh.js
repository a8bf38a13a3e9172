// A simulation: this plugin imposes on the real dsh 0.1.0-rc.8 the rules that newer versions have, which cannot be
// installed here. `boot({ strict: true })` loads it, for stock and for the plugin alike.
import { ToolNotFoundError, ToolRuntime } from '@deepseek-ai/dsh-tools';

export const name = 'newer-dsh';
export const inject = ['tools', 'agents', 'agentLoop', 'systemPrompt'];

const registry = ToolRuntime.prototype;
const stock = Object.fromEntries(Object.getOwnPropertyNames(registry).map((key) => [key, registry[key]]));
/** By agent, the very definitions that its current step listed. */
const listed = new WeakMap();
/** The calls that a step made, as opposed to those that a plugin made through `tools.execute`. */
const stepCalls = new WeakSet();
/** Tools registered with `{ when }`, which exist only inside a step. */
const conditional = new Set(['web_search']);

function isRefused(tools, exec) {
  if (!stepCalls.has(exec)) return conditional.has(exec.name);
  return listed.get(exec.agent)?.get(exec.name) !== tools.get(exec.name, exec.agent);
}

function unknownTool(exec) {
  const { message, name: errorName, code } = new ToolNotFoundError(exec.name);
  const error = { message, info: { name: errorName, code } };
  return { isError: true, error, content: [{ type: 'text', text: `Error: ${message}` }] };
}

Object.assign(registry, {
  schemas: undefined,
  setRoot() {},
  getAll(agent) {
    return [...this.view(agent).visible.values()];
  },
  register(definition, options) {
    if (options?.when) conditional.add(definition.name);
    return stock.register.call(this, definition);
  },
  async execute({ calls, signal, agent }) {
    const results = [];
    for (const { id: callId, name: toolName, arguments: json } of calls) {
      const input = { callId, name: toolName, arguments: JSON.parse(json || '{}'), signal, agent };
      results.push({ callId, result: await stock.execute.call(this, input) });
    }
    return { results, additionalContexts: results.flatMap(({ result }) => result.additionalContexts ?? []) };
  },
  prepareScheduledExecution(input) {
    return this.prepareExecution(input, (prepared) => stepCalls.add(prepared.exec) && prepared);
  },
  async dispatchToolBody(exec) {
    return isRefused(this, exec) ? unknownTool(exec) : stock.dispatchToolBody.call(this, exec);
  },
  // A result that a listener supplies is checked against the definition too, so it is refused alike.
  normalizeDispatchResult(exec, result) {
    const isSupplied = !result.isError && this.canonicalResults.get(result) !== exec.token;
    return stock.normalizeDispatchResult.call(
      this,
      exec,
      isSupplied && isRefused(this, exec) ? unknownTool(exec) : result,
    );
  },
});

export function apply(ctx) {
  // A step takes its tools just before its prompt is assembled.
  ctx.on('agent/created', ({ agent }) => {
    const { preStep } = agent;
    agent.preStep = (...args) => {
      listed.set(agent, ctx.tools.view(agent).visible);
      return preStep.apply(agent, args);
    };
  });

  const { config } = ctx.agentLoop;
  const { get } = Object.getOwnPropertyDescriptor(config, 'maxParallelToolCalls');
  // `valueOf` keeps the comparison in rc.8's own loop working.
  Object.defineProperty(config, 'maxParallelToolCalls', { value: { get, valueOf: get } });

  for (const { options } of ctx.get('loader').entries()) {
    const server = options.name === '@deepseek-ai/dsh-mcp-client' && options.config.serverName;
    if (server) ctx.systemPrompt.section({ name: `mcp:${server}`, order: 160, text: `Instructions of ${server}.` });
  }
}
