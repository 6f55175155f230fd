import type { Delivered, Parcel } from './parcel.js';
import type { Trouble } from './service.js';

/** How often a document may be turned away while the service is not known to be down. */
const strikesMax = { refused: 9, unauthorized: 3 } as const;
/** How often to ask an address that has gone, while others work, before its handles count as lost. */
const lostAddressTries = 8;
const dropsUntilAlone = 3;
const excusedTimeoutsMax = 2;
/** Where most calls are refused, a document gets more tries: enough that bad luck fails only one in so many. */
const badLuckOdds = 1e9;
const unluckyStrikesMax = 40;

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
  addresses: number;
}

const resend: Ruling = { type: 'resend', afterMs: 0 };
const doubt: Ruling = { type: 'doubt' };

/** What to do with a parcel that has just met trouble. */
export function triage(parcel: Parcel, { outage, elsewhere, overtaken, addresses }: Facts): Ruling {
  const trouble = parcel.trouble as Trouble;
  const { kind } = trouble;
  // A document is not to blame for what one address does, nor for being the call that tests a dead one.
  const triesFree = parcel.address?.deadUntil ? 2 * addresses : addresses - 1;
  if (elsewhere && !parcel.handle && parcel.troubles <= triesFree) return resend;
  if (kind === 'dropped') {
    // One call that crashes a service breaks its neighbours too. Only a call that was alone can be blamed.
    const expected = outage === 'dropped' && !parcel.suspect;
    if (parcel.alone && !expected) return doubt;
    if (!expected && ++parcel.drops >= dropsUntilAlone) parcel.alone = true;
    return resend;
  }
  if (outage) return resend;
  if (kind === 'unreachable') {
    if (!parcel.handle) return resend;
    if (parcel.troubles < lostAddressTries) return { type: 'resend', afterMs: backoff(parcel.troubles) };
    return { type: 'deliver', outcome: { type: 'retry', error: trouble.error, lost: true } };
  }
  if (kind === 'timeout' && overtaken) return sentence(parcel, 0);
  return doubt;
}

/**
 * Whether a call that timed out may have spent its time in the service's queue, and so deserves another go.
 * The limit is falling meanwhile, so this ends with it going alone.
 */
export function mayHaveQueued(parcel: Parcel, serviceAnswers: boolean): boolean {
  if (parcel.trouble?.kind !== 'timeout' || parcel.handle) return false;
  const crowded = parcel.load > 1 || parcel.troubledAt > parcel.sequence;
  if (crowded && !parcel.suspect) return true;
  return serviceAnswers && (crowded || parcel.behindAbandoned) && parcel.troubles <= excusedTimeoutsMax;
}

/** What to do with a parcel whose trouble is its own. */
export function sentence(parcel: Parcel, refusedShare: number): Ruling {
  const trouble = parcel.trouble as Trouble;
  const { kind } = trouble;
  if (kind !== 'refused' && kind !== 'unauthorized') return { type: 'deliver', outcome: { ...trouble, final: false } };
  const strikes = ++parcel.strikes;
  const unlucky = strikes < unluckyStrikesMax && refusedShare ** strikes > 1 / badLuckOdds;
  if (strikes < strikesMax[kind] || unlucky) return { type: 'resend', afterMs: backoff(parcel.strikes) };
  const error = { ...trouble.error, message: `${trouble.error.message}, each of ${parcel.strikes} times` };
  return { type: 'deliver', outcome: { ...trouble, error, final: true } };
}

/** Its refusals say nothing of the service, and its tries should not hold up other documents. */
export function keepsBeingRefused(parcel: Parcel): boolean {
  return parcel.strikes >= 2;
}

function backoff(tries: number): number {
  return Math.min(5000, 50 * 2 ** tries);
}
