import type { EndStatus, JobEvent } from '../core/events.js';
import type { Json } from '../value/json.js';
import type { Blobs } from './blobs.js';

export type JobStatus = EndStatus | 'running';

/** Where a new job belongs. */
export interface Placement {
  pipelineId: number;
  batchId: number;
  /** In the batch's input, from 0. A child has none. */
  position: number | undefined;
  parentId: number | undefined;
}

/** One job's share of a commit. */
export interface JobWrite {
  id: number;
  /** One more than the stored version; 1 creates the job. */
  version: number;
  placement: Placement;
  events: JobEvent[];
  /** Given when it has changed. */
  status: JobStatus | undefined;
  step: string | undefined;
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

export interface Commit {
  at: number;
  jobs: JobWrite[];
  cached: CacheWrite[];
  /** Spare results that now stand in a job's journal. */
  sparesUsed: number[];
  usage: Usage[];
}

export interface StoredJob {
  id: number;
  version: number;
  position: number | undefined;
  events: JobEvent[];
  bytes: number;
}

/** What the engine needs. No transition lives behind it. */
export interface Journal {
  /** Keys the digests of requests, which may hold private text. */
  readonly secret: string;
  /** Above every id in use when the store was opened. */
  readonly firstJobId: number;
  /** All or nothing, and on disk when it resolves. Gives each job's written bytes. Refuses a stale version. */
  commit(commit: Commit): Promise<number[]>;
  load(id: number): Promise<StoredJob>;
  cached(digest: string, storedAfter: number): Promise<Json | undefined>;
  /** The first result of this request, with an id above `after`, that earlier batches left to this one. */
  spare(batchId: number, digest: string, after: number): Promise<{ id: number; result: Json } | undefined>;
  usage(service: string, now: number): Promise<Usage[]>;
}

export interface Batch {
  id: number;
  pipelineId: number;
  /** Shared by the batches that supersede one another. */
  lineage: number;
  pipeline: string;
  /** Where its input was read from. */
  inputs: string;
  inputDigest: string;
  stepsDigest: string;
  /** `superseded` and `donor` batches are about to be retired; a donor leaves its results to its successor. */
  status: 'open' | 'completed' | 'superseded' | 'donor';
  createdAt: number;
}

export interface JobSummary {
  id: number;
  position: number;
  status: JobStatus;
}

export interface Definition {
  name: string;
  dialect: string;
  source: string;
}

export interface Batches {
  /** Oldest first. */
  batches(): Promise<Batch[]>;
  /** Gives the predecessor its new status in the same commit. Unless that is `donor`, the spare results go. */
  createBatch(
    definition: Definition,
    batch: Pick<Batch, 'inputs' | 'inputDigest' | 'stepsDigest' | 'createdAt'>,
    predecessor?: Pick<Batch, 'id' | 'lineage' | 'status'>,
  ): Promise<Batch>;
  setBatchStatus(id: number, status: Batch['status']): Promise<void>;
  /** A batch's documents from a position on, in order. */
  jobsFrom(batchId: number, position: number, limit: number): Promise<JobSummary[]>;
  /** Deletes a batch. Whatever `keep` finds in its journals passes to the lineage as spare results. */
  retireBatch(batch: Batch, keep?: (events: JobEvent[]) => { digest: string; result: Json }[]): Promise<void>;
  hasSpares(lineage: number): Promise<boolean>;
  dropSpares(lineage: number): Promise<void>;
  /** Drops the cached results that have expired, or all of them. */
  dropCache(now: number, which: 'expired' | 'all'): Promise<number>;
  /** Frees whatever nothing refers to. No job may be running. */
  sweep(): Promise<void>;
}

export interface Store extends Journal, Batches {
  readonly blobs: Blobs;
  close(): Promise<void>;
}

/** The data folder cannot be used as it is. The message says what to do. */
export class StoreError extends Error {
  override readonly name = 'StoreError';
}
