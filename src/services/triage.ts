import type { Delivered, Parcel } from './parcel.js';
import type { Trouble } from './service.js';

/** How often a document may be turned away while the service is not known to be down. */
const strikesMax = { refused: 9, unauthorized: 3 } as const;
/** How often to ask an address that has gone, while others work, before its handles count as lost. */
const lostAddressTries = 8;

export type Ruling =
  /** At no cost to the document. */
  | { type: 'resend'; afterMs: number }
  /** Until other calls show whose fault it was. */
  | { type: 'doubt' }
  | { type: 'deliver'; outcome: Delivered };

interface Facts {
  /** The kind of outage that the service is in. */
  outage: Trouble['kind'] | undefined;
  /** Another of its addresses works. */
  elsewhere: boolean;
  /** A call sent after this one was answered before it failed. */
  overtaken: boolean;
}

const resend: Ruling = { type: 'resend', afterMs: 0 };

/** What to do with a parcel that has just met trouble. */
export function triage(parcel: Parcel, { outage, elsewhere, overtaken }: Facts): Ruling {
  const trouble = parcel.trouble as Trouble;
  const { kind } = trouble;
  if (kind === 'dropped') {
    // One call that crashes a service breaks its neighbours too. Only a call that was alone can be blamed.
    if (parcel.alone && outage !== 'dropped') return sentence(parcel);
    parcel.alone = ++parcel.drops >= 2;
    return resend;
  }
  if (outage) return resend;
  if (kind === 'unreachable') {
    if (!parcel.handle) return resend;
    if (parcel.troubles < lostAddressTries) return { type: 'resend', afterMs: backoff(parcel.troubles) };
    return { type: 'deliver', outcome: { type: 'retry', error: trouble.error, lost: true } };
  }
  if (kind === 'timeout' && overtaken) return sentence(parcel);
  // It may have spent its time in the service's queue. The limit is falling, so this ends with it going alone.
  if (kind === 'timeout' && parcel.load > 1 && !parcel.handle) return resend;
  if (elsewhere && parcel.troubles === 1 && !parcel.handle) return resend;
  return { type: 'doubt' };
}

/** What to do with a parcel whose trouble is its own. */
export function sentence(parcel: Parcel): Ruling {
  const trouble = parcel.trouble as Trouble;
  const { kind } = trouble;
  if (kind !== 'refused' && kind !== 'unauthorized') return { type: 'deliver', outcome: { ...trouble, final: false } };
  if (++parcel.strikes < strikesMax[kind]) return { type: 'resend', afterMs: backoff(parcel.strikes) };
  const error = { ...trouble.error, message: `${trouble.error.message}, each of ${parcel.strikes} times` };
  return { type: 'deliver', outcome: { ...trouble, error, final: true } };
}

function backoff(tries: number): number {
  return Math.min(5000, 50 * 2 ** tries);
}
