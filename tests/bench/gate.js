// The gate: what it saves, what it costs, how well it finds, and how it scales.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { searchTools } from '../../dist/index.js';
import { boot, call, lab, manyTools } from '../bed/index.js';
import { gateText, prefixOf } from '../support/requests.js';
import { scratch } from '../support/scratch.js';
import { alternate, checked, median, PACE, range, round, show, sideBySide, sum } from './measure.js';
import { ANSWER, fanOut, firstSession, slowRead, threeServers } from './workloads.js';

const MISS_PRICE = 50;
const gate = (action, more) => call('tool_gate', { action, ...more });
const forwarded = ({ name, args }) => call('tool_gate', { tool: name, arguments: args, action: 'call' });

export async function run({ data }) {
  show('Routes to a parked server, default settings (medians, ms)', await measureRoutes());
  show('Scale', await measureScale());
  if (data) {
    const files = readdirSync(join(data, 'catalogs'));
    const catalogs = Object.fromEntries(
      files.map((file) => [file.replace('.json', ''), JSON.parse(readFileSync(join(data, 'catalogs', file), 'utf8'))]),
    );
    await measureCatalogs(catalogs);
    show('Search', measureSearch(join(data, 'tool-search')));
  }
}

function measureRoutes() {
  const find = gate('find', { query: 'read_text_file' });
  /** Each gives the steps under stock dsh and with the plugin. */
  const routes = {
    'One lookup, called directly': () => [[slowRead(300)], [slowRead(300, 'read_text_file')]],
    'Fan-out, after a find': (run) => [fanOut(run), [find, ...fanOut(run)]],
    'Fan-out, each call through tool_gate': (run) => [fanOut(run), fanOut(run).map((step) => step.map(forwarded))],
  };
  return sideBySide(
    () => ({ pace: PACE, servers: threeServers() }),
    async (...hosts) => {
      const rows = [];
      for (const [route, stepsOf] of Object.entries(routes)) {
        // The turns only wait, so those of one route can run at once.
        const turnsOn = (host, side) =>
          Promise.all(range(3).map((run) => firstSession(host, [...stepsOf(2 * run)[side], ANSWER]).then(checked)));
        const sides = await Promise.all(hosts.map(turnsOn));
        const [stock, plugin] = sides.map((turns) => median(turns.map(({ ms }) => ms)));
        const requests = sides.map(([turn]) => turn.requests.length).join(' / ');
        rows.push({ route, requests, stock: round(stock, 0), plugin: round(plugin, 0), ratio: round(stock / plugin) });
      }
      return rows;
    },
  );
}

async function measureScale() {
  const rows = [];
  for (const count of [1000, 5000]) {
    const options = () => ({ servers: { lab: lab(), many: lab(manyTools(count)) } });
    await sideBySide(options, async (...hosts) => {
      const script = range(30).map((step) => call('mcp__lab__put', { key: `${step}` }));
      const perStep = async (host) => checked(await host.turn(script, { forget: true })).ms / script.length;
      const add = (measure, [stock, plugin]) =>
        rows.push({ tools: count, measure, stock: round(median(stock), 1), plugin: round(median(plugin), 1) });
      add(
        'ms a step',
        await alternate(
          3,
          hosts.map((host) => () => perStep(host)),
        ),
      );
      for (const host of hosts) for (const _ of range(17)) await host.turn(['Hi.'], { forget: true });
      add(
        'ms for a re-sync, 20 agents',
        await alternate(
          5,
          hosts.map((host) => () => host.inHost(resync, count)),
        ),
      );
    });
  }
  return rows;
}

/** Runs in the host: replaces `count` tools at once, as the MCP client does on a re-sync. */
function resync({ ctx, notes }, count) {
  const startedAt = performance.now();
  for (const dispose of notes.synced ?? []) dispose();
  const definition = {
    description: 'A tool',
    parameters: { type: 'object' },
    output: { schema: {}, render: () => [] },
    execute() {},
  };
  notes.synced = Array.from({ length: count }, (_, number) =>
    ctx.tools.register({ ...definition, name: `mcp__synced__${number}` }),
  );
  return performance.now() - startedAt;
}

async function measureCatalogs(catalogs) {
  const bare = await boot({ stock: true });
  const tableSize = ({ body }) => JSON.stringify(body.tools).length;
  const ownSize = tableSize((await bare.turn(['Hi.'])).requests[0]);
  await bare.stop();
  const extra = { name: 'announce_change', inputSchema: { type: 'object' } };
  const files = Object.fromEntries(
    range(50).map((number) => [`${number}.txt`, `${'some ordinary text '.repeat(5)}\n`.repeat(40)]),
  );
  let servers;
  const options = () => {
    servers = Object.fromEntries(Object.entries(catalogs).map(([name, tools]) => [name, lab(tools)]));
    return { servers, files };
  };
  await sideBySide(options, async (stock, plugin) => {
    const [full, gated] = await Promise.all(
      [stock, plugin].map(async (host) => (await host.turn(['Hi.'])).requests[0]),
    );
    const listing = gateText(gated).split(/[\s(]/);
    const names = Object.values(catalogs)
      .flat()
      .map(({ name }) => name);
    const [before, after] = [full, gated].map((request) => tableSize(request) - ownSize);
    const listed = `${names.filter((name) => listing.includes(name)).length} of ${names.length}`;
    show('Characters that the MCP tools add to a request', [
      {
        stock: before,
        plugin: after,
        'fewer %': round(100 * (1 - after / before)),
        'names listed': listed,
        signatures: gateText(gated).match(/\S\(/g).length,
      },
    ]);

    const reads = Object.keys(files).map((path) => call('read', { file_path: path }));
    const lookup = call('mcp__memory__read_graph');
    const find = gate('find', { query: 'read the knowledge graph' });
    const withLookup = (...steps) => [...reads.slice(0, 24), ...steps, ...reads.slice(24, 48), 'Done.'];
    const sessions = [
      ['stock', stock, [lookup]],
      ['mount', plugin, [gate('mount', { groups: ['memory'] }), lookup]],
      ['find and call', plugin, [find, forwarded(lookup)]],
      ['direct call', plugin, [lookup]],
    ];
    const costs = [];
    for (const [route, host, steps] of sessions) {
      const session = await host.open();
      checked(await session.turn(withLookup(...steps)));
      const usages = (await session.events('assistant/message')).map(({ data }) => data.usage);
      costs.push({
        route,
        requests: usages.length,
        cost: sum(usages.map((usage) => usage.cacheReadTokens + MISS_PRICE * usage.inputTokens)),
      });
    }
    const title = `A model, not a bill: input cost of a 50-step session with one MCP call, a cache miss at ${MISS_PRICE} times a hit`;
    show(
      title,
      costs.map((row) => ({ ...row, 'of stock %': round((100 * row.cost) / costs[0].cost, 1) })),
    );

    const session = await plugin.open({ folder: scratch() });
    const { requests } = await session.turn([find, forwarded(lookup), lookup]);
    servers.memory.setTools([...catalogs.memory, extra]);
    process.kill(servers.memory.pids()[0]);
    while (!(await plugin.inHost(({ ctx }) => !!ctx.tools.get('mcp__memory__announce_change'))))
      await session.turn(['Hi.']);
    requests.push(...checked(await session.turn([call('mcp__memory__announce_change'), lookup])).requests);
    show('Over find, call, direct calls and a server restart with a new tool', [
      { 'distinct tool tables and system prompts': new Set(requests.map(prefixOf)).size },
    ]);
  });
}

function measureSearch(folder) {
  const tools = JSON.parse(readFileSync(join(folder, 'tools.json'), 'utf8')).map((tool) => ({
    ...tool,
    parameters: tool.inputSchema,
  }));
  const queries = readFileSync(join(folder, 'queries.jsonl'), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const prefixed = (tool, copy = '') => ({ ...tool, own: tool.name, name: `mcp__${tool.server}${copy}__${tool.name}` });
  const hitRate = (catalog) => {
    const hits = queries.filter(({ query, server, tool }) =>
      searchTools(catalog, query, 5).some((found) => found.server === server && (found.own ?? found.name) === tool),
    );
    return round((100 * hits.length) / queries.length, 1);
  };
  const large = range(5000).map((index) => prefixed(tools[index % tools.length], Math.floor(index / tools.length)));
  const timed = (query) => {
    const startedAt = performance.now();
    searchTools(large, query, 5);
    return performance.now() - startedAt;
  };
  const indexMs = timed('');
  return [
    {
      'hit@5 %': hitRate(tools),
      'with server prefixes %': hitRate(tools.map((tool) => prefixed(tool))),
      'ms to index 5,000': round(indexMs, 0),
      'ms a search': round(median(queries.map(({ query }) => timed(query)))),
    },
  ];
}
