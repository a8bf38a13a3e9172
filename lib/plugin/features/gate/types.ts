/** What the gate offers to its own tool and to the chat command. */
import type { Agent, ToolSchema } from '../../host/types.ts';

export interface GroupStatus {
  group: string;
  tools: number;
  characters: number;
  state: 'parked' | 'mounted';
  /** Tools of a parked group that stay visible because they are used often. */
  kept: number;
}

export interface Gate {
  /** The tools left out of the agent's current request. */
  hidden(agent: Agent | undefined): readonly ToolSchema[];
  status(agent: Agent): { groups: GroupStatus[]; charactersSaved: number };
  /** Takes effect at the next step. Throws on an unknown group, naming the nearest. */
  move(agent: Agent, action: 'park' | 'mount', groups: readonly string[]): string;
}
