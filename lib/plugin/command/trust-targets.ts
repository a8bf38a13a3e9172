/** Reads the servers and tools that the words after `scan`, `trust` or `untrust` name. */
import type { Say } from '../../rules/language.ts';
import { nearestNames } from '../../rules/suggest.ts';
import { publicName } from '../host/mcp-servers.ts';

interface Nameable {
  name: string;
  tools: readonly { name: string; shortName: string }[];
}

export interface Target<Server extends Nameable> {
  server: Server;
  /** Empty if the user named only the server. */
  named: Server['tools'][number][];
}

/** A word is a tool of the server before it if that has such a tool, and otherwise the next server. */
export function targetsOf<Server extends Nameable>(words: string[], servers: Server[], say: Say): Target<Server>[] {
  const targets = new Map<Server, Target<Server>>();
  let current: Target<Server> | undefined;
  const add = (server: Server) => {
    current = targets.get(server) ?? { server, named: [] };
    targets.set(server, current);
  };
  for (const word of words) {
    const tool = current && toolNamed(word, current.server);
    if (tool) {
      if (!current?.named.includes(tool)) current?.named.push(tool);
    } else if (word.toLowerCase() === '--all') servers.forEach(add);
    else add(serverNamed(word, servers, say, current?.server));
  }
  return [...targets.values()];
}

/** `previous` is a server whose tool the word may have been meant as. */
export function serverNamed<Server extends Nameable>(
  word: string,
  servers: Server[],
  say: Say,
  previous?: Server,
): Server {
  const server = servers.find(({ name }) => name === word);
  if (server) return server;
  const others = servers.flatMap((other) => (other === previous ? [] : other.name));
  const flags = /^-|^all$/i.test(word) || !servers.length ? ['--all'] : [];
  const nearest = nearestNames(word, [...(previous?.tools.map(({ shortName }) => shortName) ?? flags), ...others]);
  const problem = previous
    ? say(`${previous.name} has no tool "${word}".`, `${previous.name} 没有工具 "${word}"。`)
    : say(`Unknown MCP server "${word}".`, `没有名为 "${word}" 的 MCP 服务器。`);
  throw new Error(problem + say(` Nearest: ${nearest}.`, `最接近的：${nearest}。`));
}

function toolNamed<Server extends Nameable>(word: string, server: Server): Server['tools'][number] | undefined {
  const fullName = publicName(server.name, word);
  return server.tools.find(({ name, shortName }) => name === fullName || name === word || shortName === word);
}
