import type { Verdict } from '../core/commands/settle.js';
import type { Cause } from '../core/events.js';
import type { Json } from '../value/json.js';
import type { Allowance } from './allowance.js';

export interface Rate {
  limit: number;
  windowMs: number;
  of: 'calls' | 'cost';
}

/** Something that steps call. Steps that hold the same object share its limits. */
export interface Service {
  name: string;
  /** Where it is, or how to find out. Without addresses its steps find their own way. */
  addresses?: readonly string[] | (() => Promise<string[]>) | undefined;
  /** How long a lookup is good for; 10 s by default. With 0 it serves only the calls that waited for it. */
  lookupLifetimeMs?: number | undefined;
  /** How to speak of its whereabouts before they are known, such as the name that is looked up. */
  whereabouts?: string | undefined;
  /** The most calls at once. */
  concurrency: number;
  /** In place of a limit that adapts, where calls share a connection's requests and so do not crowd each other. */
  steadyLimit?: number | undefined;
  rates: readonly Rate[];
  /**
   * `spare`: its troubles are told from a document's, and only those use up attempts.
   * `count`: it is paused and slowed as usual, but every failure uses up an attempt.
   * `none`: it is no single service (local code, any address), so nothing is learnt from a failure.
   */
  care: 'spare' | 'count' | 'none';
  /** How long an outage may last before a run gives up. */
  outageMs: number;
  /** On a server, where other pipelines and nodes may call it too. */
  allowance?: Allowance | undefined;
}

/** A failure that may be the service's and not the document's. */
export interface Trouble {
  type: 'trouble';
  /**
   * `unreachable`: the request never arrived. `refused`: too busy, or unavailable. `unauthorized`: the credentials.
   * `dropped`: the connection broke during the call. `timeout`: no answer in time. `error`: it failed inside.
   */
  kind: 'unreachable' | 'refused' | 'unauthorized' | 'dropped' | 'timeout' | 'error';
  error: Cause;
  /** How long the service asked to be left alone. */
  afterMs?: number | undefined;
}

/** Not yet: ask again later. */
export interface Pending {
  type: 'pending';
  /** On the first such outcome. It is stored, so a crash asks after the work and does not submit it again. */
  handle?: Json | undefined;
  /** Passed to the next call only. */
  note?: Json | undefined;
  afterMs: number;
}

/** What one call to a service came to. */
export type Outcome =
  | Exclude<Verdict, { type: 'fail' }>
  /** `divisible`: in a batched call, one item may be to blame. */
  | { type: 'fail'; error: Cause; divisible?: boolean | undefined }
  | Pending
  | Trouble;

/** Local code, or any address: so many calls at once, and nothing learnt from a failure. */
export function plainService(name: string, concurrency: number): Service {
  return { name, concurrency, rates: [], care: 'none', outageMs: 0 };
}
