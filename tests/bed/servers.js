// MCP servers to put in a test's profile.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratch } from '../support/scratch.js';
import { until } from '../support/waiting.js';
import { MODULES, NODE, PROJECT } from './install.js';

const official = (name, ...args) => ({
  command: NODE,
  args: [join(MODULES, `@modelcontextprotocol/server-${name}/dist/index.js`), ...args],
});
export const everything = (transport = 'stdio') => official('everything', transport);
export const filesystem = (root) => official('filesystem', root);

/** Our own server, with a view of its log. Given `tools`, it lists those. */
export function lab(tools) {
  const folder = scratch();
  const [logPath, catalogPath] = [join(folder, 'log'), join(folder, 'catalog.json')];
  const lines = () =>
    existsSync(logPath)
      ? readFileSync(logPath, 'utf8')
          .split('\n')
          .slice(0, -1)
          .map((line) => JSON.parse(line))
      : [];
  let seen = 0;
  const server = {
    command: NODE,
    args: [join(PROJECT, 'tests/support/lab-server.js'), logPath, ...(tools ? [catalogPath] : [])],
    setTools: (list) => writeFileSync(catalogPath, JSON.stringify(list)),
    pids: () => lines().flatMap((entry) => entry.pid ?? []),
    /** The calls' events since `forget`. */
    log: () =>
      lines()
        .slice(seen)
        .filter((entry) => entry.name),
    forget() {
      seen = lines().length;
    },
    /** Such as `start a`, by the call's key or else its tool. */
    events: () => server.log().map(({ event, name, args }) => `${event} ${args.key ?? name}`),
    started: () => server.events().flatMap((event) => (event.startsWith('start ') ? event.slice(6) : [])),
    /** A script item that holds the response until the server has logged this. */
    reaches: (event) => () => until(() => server.events().includes(event)),
    mostAtOnce() {
      let now = 0;
      return Math.max(
        0,
        ...server.log().map(({ event }) => (event === 'start' ? ++now : event === 'refuse' ? now : --now)),
      );
    },
  };
  if (tools) server.setTools(tools);
  return server;
}

/** A catalog entry that declares itself read-only. `traits` are listed in lab-server.js. */
export const declaredRead = (name, traits) => ({
  name,
  description: `The ${name} tool.`,
  inputSchema: { type: 'object' },
  annotations: { readOnlyHint: true },
  ...traits,
});

/** `count` made-up tools of about 400 characters each. */
export function manyTools(count, stem = 'report') {
  return Array.from({ length: count }, (_, number) => ({
    name: `${stem}_${number}`,
    description: `Builds ${stem} number ${number}. ${'It has a long description. '.repeat(10)}`,
    inputSchema: { type: 'object', properties: { key: { type: 'string' } }, required: ['key'] },
  }));
}
