/** What the parts of the gate share, and what it offers to the chat command. */
import type { Say } from '../../../rules/language.ts';
import type { Agent, ToolSchema } from '../../host/types.ts';
import type { Grouped } from './groups.ts';
import type { Layout } from './layout.ts';

export interface GroupStatus {
  group: string;
  tools: number;
  characters: number;
  state: 'parked' | 'mounted';
  /** Tools of a parked group that stay visible because they are used often. */
  kept: number;
}

export interface Gate {
  status(agent: Agent): { groups: GroupStatus[]; charactersSaved: number };
  /** Takes effect at the next step. Throws on an unknown group, naming the nearest. `say` defaults to the user's language. */
  move(agent: Agent, action: 'park' | 'mount', groups: readonly string[], say?: Say): string;
}

/** An agent's tools as its current request shows them. The same object serves until the layout or the registry changes. */
export interface Table {
  layout: Layout;
  groups: Grouped;
  /** All of the agent's tools, parked or not. */
  tools: readonly ToolSchema[];
  /** Those that the request leaves out. */
  parked: readonly ToolSchema[];
  parkedByName: ReadonlyMap<string, ToolSchema>;
}

/** What the model has been told since its history was last compacted. */
export interface Briefing {
  /** Parked tools whose schema was in a request. */
  seenSchemas: Set<string>;
  /** Those whose schema is in a result of this step. The model wrote this step's calls without them. */
  sentSchemas: Set<string>;
  /** Parked tools that a message has named, because the description of `tool_gate` does not. */
  announced: Set<string>;
}

/** The state of an agent that has a `tool_gate`. */
export interface Gated {
  table: Table;
  briefing: Briefing;
}

/** Undefined for an agent that has no `tool_gate`. */
export type GatedOf = (agent: Agent | undefined) => Gated | undefined;
