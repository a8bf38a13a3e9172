// Boots a real dsh against the scripted model. A scenario is:
//
//   const dsh = await boot({ config: { readOnly: 'mcp__lab__get' }, servers: { lab: lab() } });
//   const { results } = await dsh.turn([[call('mcp__lab__get', { key: 'a' })], 'Done.']);
//   await dsh.stop();
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { scratch } from '../support/scratch.js';
import { until } from '../support/waiting.js';
import { DSH, MODULES, NODE, PROJECT } from './install.js';
import { startModel, textOf } from './model.js';

export { call, textOf } from './model.js';
export * from './servers.js';

/** Everything that dsh could reach points at loopback, and its home is private. */
export function environment(home, modelUrl = 'http://127.0.0.1:9') {
  return {
    PATH: [dirname(NODE), dirname(DSH).replace(/@deepseek-ai.*/, '.bin'), join(MODULES, '.bin'), process.env.PATH].join(
      delimiter,
    ),
    HOME: home,
    DSH_HOME: home,
    DEEPSEEK_BASE_URL: modelUrl,
    DEEPSEEK_SEARCH_BASE_URL: modelUrl,
    DEEPSEEK_API_KEY: 'scripted-model-key',
    DSH_TELEMETRY_DISABLED: '1',
  };
}

export function serverRows(servers) {
  return Object.entries(servers).map(([serverName, { command, args, env, url, headers, settings }]) => ({
    id: `mcp-${serverName}`,
    name: '@deepseek-ai/dsh-mcp-client',
    config: url
      ? { transport: 'streamable-http', serverName, url, headers }
      : { transport: 'stdio', serverName, command, args, env, ...settings },
  }));
}

/** Patches that send dsh's requests through its second adapter, as for a third-party gateway. */
export function piAiRows(baseURL, api = 'openai-completions') {
  const models = [{ id: 'scripted', name: 'Scripted', contextWindow: 1_000_000, maxTokens: 32_768 }];
  return [
    { id: 'llm-pi-ai', config: { providers: { gateway: { apiKeyEnv: 'DEEPSEEK_API_KEY', api, baseURL, models } } } },
    { id: 'agent-default-model', config: { provider: 'gateway', model: 'scripted' } },
  ];
}

export function writeFiles(folder, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
}

/**
 * `stock` leaves our row out, which is also what a profile with the package installed needs. `piAi` picks that adapter,
 * and `strict` simulates newer dsh.
 */
export async function boot(options = {}) {
  const { config, stock, servers = {}, patches = [], profile = 'headless', pace, files = {} } = options;
  const { home = scratch(), cwd = scratch() } = options;
  const model = await startModel(pace);
  // `via` puts something between dsh and the model, and gives its address.
  const modelUrl = (await options.via?.(model.url)) ?? model.url;
  writeFiles(cwd, files);

  const configure = (row) => {
    const name = pathToFileURL(join(PROJECT, 'dist/plugin.js')).href;
    writeFileSync(join(home, 'patch.tmp'), JSON.stringify([{ insert: [{ id: 'slipstream', name, ...row }] }]));
    renameSync(join(home, 'patch.tmp'), join(home, 'cordis.patch.yml'));
  };
  if (stock) writeFileSync(join(home, 'cordis.patch.yml'), '[]');
  else configure({ config });
  const overlay = join(scratch(), 'overlay.yml');
  const driver = { id: 'test-driver', name: new URL('./driver.js', import.meta.url).href };
  const newer = options.strict ? [{ id: 'newer-dsh', name: new URL('./newer-dsh.js', import.meta.url).href }] : [];
  const adapter = options.piAi ? piAiRows(modelUrl) : [];
  const ownRunner =
    profile === 'web' ? [] : ['headless-startup', 'headless-runner'].map((id) => ({ id, disabled: true }));
  writeFileSync(
    overlay,
    JSON.stringify([...ownRunner, ...adapter, ...patches, { insert: [...newer, ...serverRows(servers), driver] }]),
  );

  const args = ['--expose-gc', ...(options.nodeFlags ?? []), DSH, '--profile', profile, '--patch', overlay];
  if (profile === 'web') args.push('--no-open', '--port', '0');
  const env = { ...environment(home, modelUrl), ...options.env };
  const child = spawn(NODE, args, { cwd, env, stdio: ['ignore', 'pipe', 'pipe', 'ipc'] });
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.on('data', (text) => {
      output += text;
    });
  }
  const exited = once(child, 'exit');
  const pending = new Map();
  let lastId = 0;
  const answer = (id) => new Promise((resolve, reject) => pending.set(id, { resolve, reject }));
  child.on('message', ({ id, value, error }) => {
    if (error) pending.get(id).reject(new Error(error));
    else pending.get(id).resolve(value);
    pending.delete(id);
  });
  exited.then(([code]) => {
    model.close();
    for (const { reject } of pending.values()) reject(new Error(`dsh exited with ${code}:\n${output}`));
  });
  await answer(0);

  /** Runs `action(host, ...args)` inside dsh. It is sent as text, so it sees none of the test's variables. */
  const inHost = (action, ...values) => {
    if (!child.connected) return Promise.reject(new Error(`dsh has exited:\n${output}`));
    child.send({ id: ++lastId, source: String(action), args: values });
    return answer(lastId);
  };
  const webUrl = profile === 'web' && (await until(() => /http:\/\/127\.0\.0\.1:\d+/.exec(output)?.[0]));
  const api = async (method, payload) => {
    const body = JSON.stringify({ type: 'client-request', rpcId: randomUUID(), method, payload });
    const response = await fetch(`${webUrl}/api/${method}`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body,
    });
    const { result } = await response.json();
    if (!result.ok) throw new Error(JSON.stringify(result));
    return result.value;
  };

  async function open({ id = `session-${randomUUID()}`, resume, preset = 'standard', folder = cwd } = {}) {
    if (webUrl) id = (await api('session.create', { cwd: folder, agentPreset: preset })).sessionId;
    else await inHost((host, settings) => host.open(settings), { id, cwd: folder, resume });
    return sessionOf(id, model, inHost);
  }

  return {
    home,
    cwd,
    model,
    inHost,
    open,
    api,
    webUrl,
    pid: child.pid,
    output: () => output,
    /** One turn in a new session. */
    turn: async (responses, settings) => (await open()).turn(responses, settings),
    /** Rewrites our row, as a user would while dsh runs, and waits until it is loaded or gone. */
    async configure(row) {
      // dsh's watcher drops a change that closely follows another.
      await sleep(200);
      configure(row);
      await until(async () => (await inHost((host) => host.isLoaded())) === !row.disabled);
    },
    async stop(signal = 'SIGTERM') {
      child.kill(signal);
      await exited;
    },
  };
}

function sessionOf(id, model, inHost) {
  const send = (how) => (text, kind) =>
    inHost(
      (host, agent, method, ...message) => host.agent(agent)[method](host.message(...message)),
      id,
      how,
      text,
      kind ?? 'user',
    );
  return {
    id,
    steer: send('steer'),
    inject: send('inject'),
    followup: send('followup'),
    cancel: () => inHost((host, agent) => host.agent(agent).cancel({ kind: 'user' }), id),
    close: () => inHost((host, agent) => host.close(agent), id),
    events: (type) =>
      inHost(
        (host, agent, wanted) => host.agent(agent).session.events.filter((event) => event.type === wanted),
        id,
        type,
      ),
    metrics: () => inHost((host, agent) => host.notes.metrics.filter((step) => step.agent === agent), id),
    command: (line) =>
      inHost(
        async (host, agent, text) => {
          const commands = host.ctx.get('commands');
          // rc.6 takes no images.
          const rest = [...(commands.execute.length > 3 ? [[]] : []), new AbortController().signal];
          return (await commands.execute(host.agent(agent), text, ...rest)).result;
        },
        id,
        line,
      ),
    async turn(responses, { prompt = `Task ${randomUUID()}`, forget } = {}) {
      const requests = model.script(prompt, responses, { forget });
      const outcome = await inHost(
        async (host, agentId, text) => {
          const agent = host.agent(agentId);
          const from = agent.session.seq;
          const startedAt = performance.now();
          agent.followup(host.message(text));
          await agent.whenIdle();
          const ms = performance.now() - startedAt;
          const events = agent.session.events.slice(from);
          const dataOf = (type) => events.flatMap((event) => (event.type === type ? event.data : []));
          const blocks = dataOf('tool/result').map(({ message }) => message.content[0]);
          return { ms, blocks, reason: dataOf('turn/end').at(-1)?.reason, contexts: dataOf('user/message').slice(1) };
        },
        id,
        prompt,
      );
      return { ...outcome, requests, results: outcome.blocks.map(textOf) };
    },
  };
}
