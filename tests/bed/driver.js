// A dsh plugin that runs the functions that a test sends it, inside the real host.
import { randomUUID } from 'node:crypto';

export const name = 'test-driver';
export const inject = ['agents', 'tools', 'sessions', 'agentDefaultModel'];

export function apply(ctx) {
  const handles = new Map();
  const host = {
    ctx,
    /** Whatever a test wants to keep between calls. */
    notes: { prompts: [], metrics: [] },
    approval: 'allowed-once',
    agent: (id) => ctx.agents.get(id),
    message: (text, kind = 'user') => ({
      id: randomUUID(),
      role: 'user',
      content: [{ type: 'text', text }],
      source: { kind },
    }),
    async open({ id, cwd, resume }) {
      const { provider, model } = ctx.agentDefaultModel.currentSelection();
      const agentOptions = { provider, model };
      const opening = resume
        ? ctx.agents.resume({ resumeSessionId: id, agentOptions })
        : ctx.agents.create({ sessionId: id, meta: { cwd }, agentOptions });
      handles.set(id, await opening);
    },
    async close(id) {
      await ctx.sessions.flush(host.agent(id).session);
      await handles.get(id).dispose();
    },
    /** Loads a plugin, as another package would be. Returns the function that removes it. */
    async plugin(pluginName, setUp) {
      const fiber = ctx.plugin({ name: pluginName, inject: ['tools'], apply: (scope) => void setUp(scope) });
      await fiber;
      return () => fiber.dispose();
    },
    isLoaded: () =>
      [...ctx.registry.values()].some(
        (runtime) => runtime.name === 'dsh-slipstream' && [...runtime.fibers].some((fiber) => fiber.state === 2),
      ),
  };

  ctx.on('approval/request', (request, next) => {
    host.notes.prompts.push(request.toolName);
    return host.approval ?? next();
  });
  ctx.on('agent/step-metrics', ({ agent, metrics }) => {
    host.notes.metrics.push({ agent: agent.id, ...metrics });
    host.notes.metrics.splice(0, host.notes.metrics.length - 300);
  });

  process.on('message', async ({ id, source, args }) => {
    try {
      process.send({ id, value: await new Function(`return (${source})`)()(host, ...args) });
    } catch (error) {
      process.send({ id, error: error.stack ?? String(error) });
    }
  });
  process.on('disconnect', () => process.kill(process.pid));
  ctx
    .get('loader')
    .await()
    .then(() => process.send({ id: 0 }));
}
