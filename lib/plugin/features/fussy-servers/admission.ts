/** Decides when a read may be sent: within its server's limit, or alone if it is being sent again. */

export interface Ticket {
  /** The step that it belongs to. */
  owner: object;
  server: string;
  mustBeAlone: boolean;
}

export interface Place extends Ticket {
  /** The calls in flight at its server when it was let in, itself included. */
  crowd: number;
  /** What has been in flight beside it: nothing, only its agent's calls to other servers, or calls to its own. */
  company: 'none' | 'other servers' | 'same server';
  /** May be called twice. */
  leave(): void;
}

/** An aborted call is let in at once, since it will send nothing. */
export type Admit = (ticket: Ticket, signal: AbortSignal) => Promise<Place>;

export function createAdmission(limitOf: (server: string) => number): Admit {
  const inFlight = new Set<Place>();
  const waiting = new Map<Ticket, () => void>();

  // Stock dsh has one call in flight for each agent, so nobody ever waits for more than that.
  const mayEnter = ({ owner, server, mustBeAlone }: Ticket) => {
    const own = [...inFlight].filter((place) => place.owner === owner);
    const atServer = [...inFlight].filter((place) => place.server === server);
    if (mustBeAlone) return !own.length && new Set(atServer.map((place) => place.owner)).size === atServer.length;
    if (own.some((place) => place.mustBeAlone)) return false;
    if (!own.some((place) => place.server === server)) return true;
    const isResentByOther = (other: Ticket) => other.mustBeAlone && other.server === server && other.owner !== owner;
    return atServer.length < limitOf(server) && ![...waiting.keys(), ...atServer].some(isResentByOther);
  };

  const admitWaiting = () => {
    for (const [ticket, enter] of waiting) if (mayEnter(ticket)) enter();
  };

  const seat = (ticket: Ticket): Place => {
    const leave = () => void (inFlight.delete(place) && admitWaiting());
    const place: Place = { ...ticket, crowd: 1, company: 'none', leave };
    for (const other of inFlight) {
      const isSameServer = other.server === place.server;
      if (isSameServer) place.crowd++;
      else if (other.owner !== place.owner) continue;
      for (const each of [place, other]) {
        if (each.company !== 'same server') each.company = isSameServer ? 'same server' : 'other servers';
      }
    }
    inFlight.add(place);
    return place;
  };

  return (ticket, signal) =>
    new Promise((resolve) => {
      const enter = () => {
        waiting.delete(ticket);
        signal.removeEventListener('abort', enter);
        resolve(seat(ticket));
      };
      waiting.set(ticket, enter);
      signal.addEventListener('abort', enter);
      if (signal.aborted || mayEnter(ticket)) enter();
    });
}
