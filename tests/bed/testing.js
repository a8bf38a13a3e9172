// Ties a dsh's life to a test, and holds what several test files need.
import assert from 'node:assert/strict';
import { after } from 'node:test';
import { boot, call } from './index.js';

export * from './index.js';

/** A dsh for one test, or with no `t` for the whole file. It must end without a fault of ours in its output. */
export async function start(t, options = {}) {
  const dsh = await boot(options);
  (t ? t.after.bind(t) : after)(async () => {
    await dsh.stop();
    if (!options.expectsFault) assert.doesNotMatch(dsh.output(), /after a fault|plugin is off|unhandled|fatal/i);
  });
  return dsh;
}

export const LAB_READS = { readOnly: 'mcp__lab__get*' };
export const get = (key, ms = 0) => call('mcp__lab__get', { key, ms });
export const put = (key, value, ms = 0) => call('mcp__lab__put', { key, value, ms });
export const bash = (command, more) => call('bash', { command, description: 'Run a command', ...more });
export const read = (path) => call('read', { file_path: path });
export const edit = (path, from, to) => call('edit', { file_path: path, old_string: from, new_string: to });
export const write = (path, content) => call('write', { file_path: path, content });
export const gate = (action, more) => call('tool_gate', { action, ...more });
export const program = (code) => call('run_code', { code, description: 'Run a program' });
export const subagent = (prompt, tool = 'subagent') =>
  call(tool, { description: 'Help', prompt, run_in_background: false });
export const toolNames = (request) => request.body.tools.map((tool) => tool.function.name);
export const VISION = [
  { id: 'llm-deepseek', config: { models: [{ id: 'deepseek-v4-flash', inputModalities: ['text', 'image'] }] } },
];

/** Loads a plugin into the host for the rest of one test. `setUp(scope, host)` is sent as text. */
export async function withPlugin(t, dsh, name, setUp) {
  await dsh.inHost(
    async (host, pluginName, source) => {
      const install = new Function(`return (${source})`)();
      host.notes[pluginName] = await host.plugin(pluginName, (scope) => install(scope, host));
    },
    name,
    String(setUp),
  );
  const remove = () => dsh.inHost((host, pluginName) => host.notes[pluginName](), name);
  t?.after(remove);
  return remove;
}

/** Makes every tool body take 40 ms. Returns a function that gives the calls since, as the groups that overlapped. */
export async function recordOverlap(dsh) {
  await withPlugin(undefined, dsh, 'recorder', (scope, host) => {
    let running = 0;
    host.notes.groups = [];
    scope.on('tools/execute', async (exec, next) => {
      if (exec.name === 'run_code' || exec.name === 'tool_gate') return next();
      if (exec.agent.session.header.origin) return next();
      if (running++ === 0) host.notes.groups.push([]);
      host.notes.groups.at(-1).push(exec.name.replace('mcp__lab__', ''));
      await new Promise((resolve) => setTimeout(resolve, 40));
      return next().finally(() => running--);
    });
  });
  return () =>
    dsh.inHost((host) =>
      host.notes.groups
        .splice(0)
        .map((group) => group.join(' '))
        .join(' | '),
    );
}
