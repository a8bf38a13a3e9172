/** The tools that `doctor`'s turns call, and the plugin's config for those turns. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Config } from '../../config.ts';
import { standInTool, userMessage } from '../../host/scripted-turn.ts';
import type { Context } from '../../host/types.ts';

export const READ = 'slipstream_doctor_read';
export const WRITE = 'slipstream_doctor_write';
export const PARKED = 'slipstream_doctor_parked';
export const WAIT = 'slipstream_doctor_wait';

/** How long a turn waits for something that a working feature causes at once. */
const PATIENCE_MS = 2000;

/** The user's own settings for the features, applied to the stand-ins. Prefetch is off, since it calls real servers. */
export function trialConfig({ loop, gate }: Config) {
  const parksNothing = !gate?.parked.length;
  return {
    readOnly: [READ],
    loop: loop ? { ...loop, interruptible: [WAIT] } : false,
    gate: parksNothing ? false : { parked: ['doctor'], groups: { doctor: [PARKED] } },
    prefetch: false,
    connection: false,
  };
}

export interface StandIns {
  /** Such as `start 1` and `end 1`, by the `count` of the call. */
  events: string[];
  /** Resolves once the event has happened, or patience has run out. */
  waitFor(event: string): Promise<void>;
  /** By `count`, the event that a call waits for before it ends. */
  holds: Map<unknown, string>;
  /** Whether some policy asked for approval. */
  wasAsked: boolean;
  reset(): void;
}

export const answerTo = (count: unknown) => `stand-in answer ${JSON.stringify(count)}`;

export function registerStandIns(ctx: Context): StandIns {
  const standIns: StandIns = {
    events: [],
    holds: new Map(),
    wasAsked: false,
    async waitFor(event) {
      const deadline = performance.now() + PATIENCE_MS;
      while (!standIns.events.includes(event) && performance.now() < deadline) await sleep(5);
    },
    reset: () => Object.assign(standIns, { events: [], holds: new Map(), wasAsked: false }),
  };
  const names = [READ, WRITE, PARKED, WAIT];
  for (const name of names) {
    const tool = standInTool(name, async (count, { agent, signal }) => {
      const { events, holds } = standIns;
      events.push(`start ${JSON.stringify(count)}`);
      if (name === WAIT) {
        signal.addEventListener('abort', () => events.push('interrupted'));
        setImmediate(() => agent?.steer(userMessage('Stop waiting.')));
      }
      const hold = holds.get(count);
      if (hold) await standIns.waitFor(hold);
      events.push(`end ${JSON.stringify(count)}`);
      return answerTo(count);
    });
    ctx.tools.register(tool);
  }
  // Nobody is there to answer a prompt, and the user has asked for these calls by running the command.
  const approve = ({ toolName }: { toolName: string }, next: () => unknown) => {
    standIns.wasAsked = true;
    return names.includes(toolName) ? 'allowed-once' : next();
  };
  ctx.on('approval/request', approve, { prepend: true });
  return standIns;
}
