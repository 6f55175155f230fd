import { hash } from 'node:crypto';
import type { Cause, JobEvent, JobStatus, Labels } from '../core/events.js';
import type { Json } from '../value/json.js';

export const defaultTenant = 'default';

/** What never changes of a job. */
export interface Placement {
  key: string;
  tenant: string;
  batchId: number | undefined;
  /** In the batch's input, from 0. A child has none. */
  position: number | undefined;
  parentId: number | undefined;
  /** The job that was submitted; its own id, unless it is a child. */
  rootId: number;
  rootCreatedAt: number;
  createdAt: number;
  priority: number;
  externalId: string | undefined;
}

/** How a job is listed. */
export interface Standing {
  pipelineId: number;
  status: JobStatus;
  endedAt: number | undefined;
  error: Cause | undefined;
  labels: Labels | undefined;
  /** It stays in this engine's memory. If not, `wakeAt` says when it is due, 0 being as soon as there is room. */
  held: boolean;
  wakeAt: number | undefined;
  bytes: number;
}

/** A task on a worker queue. */
export interface Offer {
  block: number;
  task: number;
  queue: string;
  claimed: boolean;
  dueAt: number;
}

/** One job's share of a commit. */
export interface JobWrite {
  id: number;
  /** With events, one more than the stored version; 1 creates the job. */
  version: number;
  placement: Placement;
  events: JobEvent[];
  step: string | undefined;
  /** Given when it has changed, with what it was. */
  standing: Standing | undefined;
  before: Pick<Standing, 'pipelineId' | 'status'> | undefined;
  listings?: Listings | undefined;
  /** For a new job, made by `markOf`. If another job has one of them, nothing of this one is stored. */
  names?: readonly string[] | undefined;
}

/** Changes to where a job can be found. */
export interface Listings {
  marked: string[];
  unmarked: string[];
  offered: Offer[];
  /** By block. */
  withdrawn: number[];
}

export interface CacheWrite {
  digest: string;
  result: Json;
  expiresAt: number | undefined;
}

/** A call counted against a service's rates, kept so that a restart does not start them afresh. */
export interface Usage {
  service: string;
  at: number;
  cost: number;
  expiresAt: number;
}

/** A message that leaves because of a job's transition. */
export interface OutboxWrite {
  subscription: string;
  jobId: number;
  /** The same in every delivery of it. */
  messageId: string;
  type: string;
  body: string;
}

export interface Commit {
  at: number;
  jobs: JobWrite[];
  cached: CacheWrite[];
  /** Spare results that now stand in a job's journal. */
  sparesUsed: number[];
  usage: Usage[];
  outbox: OutboxWrite[];
}

/** The bytes that a job's write took, or the job that has its name. */
export type Written = number | { namesake: string };

export interface StoredJob {
  id: number;
  version: number;
  pipelineId: number;
  batchId: number | undefined;
  position: number | undefined;
  parentId: number | undefined;
  /** This is a server's node, and it does not hold the job. */
  elsewhere?: boolean | undefined;
  events: JobEvent[];
  bytes: number;
}

/** What the engine needs. No transition lives behind it. */
export interface Journal {
  /** Keys the digests of requests, which may hold private text. */
  readonly secret: string;
  /** An engine that starts now numbers its jobs from here. */
  readonly firstJobId: number;
  /** False while another node may have taken this one's jobs. */
  readonly leased?: boolean;
  /** All or nothing, and on disk when it resolves. Refuses a stale version. */
  commit(commit: Commit): Promise<Written[]>;
  /** Throws a MissingJob if there is none. */
  load(id: number): Promise<StoredJob>;
  cached(digest: string, storedAfter: number): Promise<Json | undefined>;
  /** The first result of this request, with an id above `after`, that earlier batches left to this one. */
  spare(batchId: number, digest: string, after: number): Promise<{ id: number; result: Json } | undefined>;
  usage(service: string, now: number): Promise<Usage[]>;
}

export class MissingJob extends Error {
  constructor(id: number) {
    super(`job ${id} is not in the store`);
  }
}

/** The text by which a tenant's job is indexed under something: exact whatever it holds, and short. */
export function markOf(
  tenant: string,
  kind: 'label' | 'signal' | 'key' | 'externalId' | 'idempotency',
  ...parts: string[]
): string {
  const text = JSON.stringify([tenant, kind, ...parts]);
  return text.length <= 200 ? text : hash('sha256', text, 'base64url');
}
