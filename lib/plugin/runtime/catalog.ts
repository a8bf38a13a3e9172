/** Each agent's tools as they would be without our gate. Cached, since every registry lookup walks all tools. */
import { createRestrictor } from '../../../mod.ts';
import { type Call, GATE_TOOL } from '../../rules/calls.ts';
import type { Agent, Definition, ToolSchema } from '../host/types.ts';
import { definitionOf, listTools } from '../host/versions.ts';
import type { Feature } from './feature.ts';

/** The call that a `tool_gate` call runs, or undefined if it runs none. */
type Forwarder = (agent: Agent, call: Call) => Call | undefined;

export interface Catalog {
  /** The same array until the registry changes. Tools that others have restricted are not in it. */
  tools(agent: Agent): readonly ToolSchema[];
  definition(agent: Agent, name: string): Definition | undefined;
  /** The call that `tool_gate` would forward, under the tool's full name, or the call itself if it would not. */
  targetOf(agent: Agent, call: Call): Call;
  /** The gate gives `targetOf` the very function that it runs calls by, so that the two cannot disagree. */
  forwardWith(resolve: Forwarder): void;
  /** The tools registered on the agent itself, which no restriction can hide. */
  unhideable(agent: Agent): ReadonlySet<string>;
  /** For changes that dsh does not announce, such as another preset. */
  forget(agent: Agent): void;
  /** Replaces our restriction on the agent. */
  hide(agent: Agent, names: readonly string[]): void;
  /** Gives the agent its own `tool_gate`, or takes it away. */
  setGateTool(agent: Agent, definition: Definition | undefined): void;
}

interface View {
  restrict(names: readonly string[]): void;
  hidden: readonly string[];
  unregisterGateTool?: () => unknown;
  revision: number;
  tools?: ToolSchema[];
  definitions: Map<string, Definition | undefined>;
}

export function installCatalog({ ctx, on }: Feature): Catalog {
  const views = new WeakMap<Agent, View>();
  let revision = 0;
  let ownChanges = 0;
  let forwardedCall: Forwarder | undefined;

  // Only a mark: a re-sync fires this once per tool, and work here would multiply by tools and agents.
  on('tools/change', () => {
    if (!ownChanges) revision++;
  });

  const quietly = <Value>(change: () => Value): Value => {
    ownChanges++;
    try {
      return change();
    } finally {
      ownChanges--;
    }
  };

  const viewOf = (agent: Agent): View => {
    const view = views.get(agent) ?? {
      restrict: createRestrictor((filter) => agent.ctx.tools.restrict(filter)),
      hidden: [],
      revision,
      definitions: new Map(),
    };
    if (view.revision !== revision) Object.assign(view, { revision, tools: undefined, definitions: new Map() });
    views.set(agent, view);
    return view;
  };

  const hide: Catalog['hide'] = (agent, names) => {
    const view = viewOf(agent);
    quietly(() => view.restrict(names));
    view.hidden = names;
  };

  const tools: Catalog['tools'] = (agent) => {
    const view = viewOf(agent);
    if (view.tools) return view.tools;
    const hidden = new Set(view.hidden);
    hide(agent, []);
    view.tools = listTools(ctx, agent).filter(({ name }) => name !== GATE_TOOL);
    // Restricting a tool that has gone would throw.
    hide(
      agent,
      view.tools.flatMap(({ name }) => (hidden.has(name) ? name : [])),
    );
    return view.tools;
  };

  return {
    tools,
    hide,
    forget(agent) {
      viewOf(agent).revision = -1;
    },
    targetOf: (agent, call) => (call.name === GATE_TOOL && forwardedCall?.(agent, call)) || call,
    forwardWith(resolve) {
      forwardedCall = resolve;
    },
    definition(agent, name) {
      const { definitions } = viewOf(agent);
      // A miss is not kept: the tool may only be hidden while a request is built.
      if (!definitions.get(name)) definitions.set(name, definitionOf(ctx, name, agent));
      return definitions.get(name);
    },
    unhideable: (agent) =>
      quietly(() => {
        const lift = agent.ctx.tools.restrict({ allow: [] });
        try {
          return new Set(listTools(ctx, agent).map(({ name }) => name));
        } finally {
          lift();
        }
      }),
    setGateTool: (agent, definition) =>
      quietly(() => {
        const view = viewOf(agent);
        view.definitions.delete(GATE_TOOL);
        view.unregisterGateTool?.();
        view.unregisterGateTool = definition && agent.ctx.tools.register(definition);
      }),
  };
}
