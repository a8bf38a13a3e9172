/** The MCP tools that the user accepted as read-only. A grant holds for one server and one definition of the tool. */
import { statSync } from 'node:fs';
import type { Say } from '../../rules/language.ts';
import { canonicalJson } from '../../rules/values.ts';
import { type Grant, readGrants, trustPath } from '../../state/grants.ts';
import { digest } from '../../state/optional-files.ts';
import { type McpServer, mcpServers } from '../host/mcp-servers.ts';
import type { Agent, Definition, ToolSchema } from '../host/types.ts';
import type { Wire } from '../host/wire.ts';
import type { Catalog } from './catalog.ts';
import { type Feature, warn } from './feature.ts';

export interface Trust {
  grantFor(agent: Agent, name: string): Grant | undefined;
  /** Its server declares it read-only, its name reads like a lookup, and the user has not untrusted it. */
  isDeclaredRead(agent: Agent, name: string): boolean;
  allowsGuesses(): boolean;
  /** Reads the file again if it has changed. */
  refresh(): void;
}

export const NO_TRUST: Trust = {
  grantFor: () => undefined,
  isDeclaredRead: () => false,
  allowsGuesses: () => false,
  refresh() {},
};

export function installTrust(feature: Feature, { catalog }: { catalog: Catalog; wire: Wire; say: Say }): Trust {
  let grants: Grant[] = [];
  let stamp = '';
  // A restarted or replaced server registers new definition objects, so they are checked afresh.
  let checked = new WeakMap<Definition, Grant | undefined>();

  const refresh = () => {
    const stats = statSync(trustPath(), { throwIfNoEntry: false });
    const current = stats ? `${stats.ino} ${stats.mtimeMs}` : '';
    if (current === stamp) return;
    stamp = current;
    grants = readGrants((line) => warn(feature.ctx, line));
    checked = new WeakMap();
  };
  feature.onSession(['turn/start'], refresh);
  feature.onStop(() => {
    grants = [];
  });

  return {
    refresh: feature.guard(refresh),
    isDeclaredRead: () => false,
    allowsGuesses: () => grants.some((grant) => grant.guess),
    grantFor(agent, name) {
      const definition = grants.some((grant) => grant.tool === name) && catalog.definition(agent, name);
      if (!definition) return undefined;
      if (!checked.has(definition)) checked.set(definition, holdingGrant(grants, mcpServers(feature.ctx), definition));
      return checked.get(definition);
    },
  };
}

export function holdingGrant(
  grants: readonly Grant[],
  servers: readonly McpServer[],
  tool: ToolSchema,
): Grant | undefined {
  const fingerprint = fingerprintOf(tool.description, tool.parameters);
  const isRunning = (grant: Grant) => servers.some(({ identity }) => identity === grant.identity);
  return grants.find((grant) => grant.tool === tool.name && grant.definition === fingerprint && isRunning(grant));
}

export function fingerprintOf(description: string | undefined, parameters: unknown): string {
  return digest(canonicalJson([description ?? '', parameters]));
}
