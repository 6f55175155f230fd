import type { Rate } from './service.js';

/** Names the limit on calls at once, beside the names of rates. */
export const slotsLimit = 'slots';

export const nameOfRate = ({ of, windowMs }: Rate) => `${of}/${windowMs}`;

/** What a server lets this node use of a service that others use too. After a change, its gate must be retuned. */
export interface Allowance {
  /** The name that this node's use of the rates is kept under. */
  readonly account: string;
  /** An operator has paused the service. */
  readonly halted: boolean;
  /** This node's share of a limit just now. */
  of(limit: string): number;
  /** The gate has news for the other nodes: it needs a larger share, or the service has asked for a pause. */
  tell(): void;
}

/** One node's need of one limit. */
export interface Need {
  /** Calls under way, or what lies within a rate's window. */
  used: number;
  wanted: number;
  /** Less than this would be of no use to it. */
  grain: number;
}

export type Bid = Need & { claimed: number };

/**
 * Divides a limit among nodes, given in the order of their turns. What a node uses beyond its part cannot be taken
 * back, so the others divide what it leaves.
 * @param whole The limit counts calls.
 */
export function divide(limit: number, bids: readonly Bid[], whole: boolean): number[] {
  const shares = fairParts(limit, bids, whole);
  const within = bids.filter(({ used }, index) => used <= (shares[index] as number));
  if (within.length === bids.length) return shares;
  const left = bids.reduce((rest, bid) => (within.includes(bid) ? rest : rest - bid.used), limit);
  const rest = divide(Math.max(0, left), within, whole);
  return bids.map((bid, index) => rest[within.indexOf(bid)] ?? (shares[index] as number));
}

/**
 * As many as fit get their grain; those then get equal parts, up to what they want; and what nobody wants is spread
 * too, to be at hand when work comes.
 */
function fairParts(limit: number, bids: readonly Bid[], whole: boolean): number[] {
  const parts = bids.map((bid) => ({ ...bid, share: 0 }));
  let left = whole ? Math.floor(limit) : limit;
  const served: typeof parts = [];
  for (const part of parts.filter(({ wanted }) => wanted > 0)) {
    if (part.grain > left) break;
    part.share = Math.min(part.grain, part.wanted);
    left -= part.share;
    served.push(part);
  }
  const spread = (among: typeof parts, most: (part: (typeof parts)[number]) => number) => {
    for (const [index, part] of among.entries()) {
      const equal = left / (among.length - index);
      const more = Math.min(most(part), whole ? Math.ceil(equal) : equal);
      part.share += more;
      left -= more;
    }
  };
  const lack = ({ wanted, share }: (typeof parts)[number]) => wanted - share;
  spread(
    served.sort((one, other) => lack(one) - lack(other)),
    lack,
  );
  // An odd one stays where it is.
  spread(
    parts.toSorted((one, other) => other.claimed - one.claimed),
    () => left,
  );
  return parts.map(({ share }) => share);
}
