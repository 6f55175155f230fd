import type { Cause } from '../core/events.js';
import type { StepTally } from '../engine/tally.js';
import type { Wait } from '../engine/waits.js';
import type { InputFormat, ReadOptions } from '../formats/read.js';
import type { ServiceState } from '../services/gate.js';
import type { BucketSettings } from '../store/s3-blobs.js';
import type { Value } from '../value/plain.js';

/** A file, a folder, a stream of a file's bytes, or documents. */
export type Input =
  string | { stream: AsyncIterable<Uint8Array> } | { documents: Iterable<object> | AsyncIterable<object> };

export interface RunOptions
  extends Omit<
    ReadOptions,
    'format' | 'documentBytes' | 'presumedFormat' | 'trailingComma' | 'anyHeader' | 'onColumns'
  > {
  input: Input | Input[];
  /** `file`: each file is one document, whatever its name. */
  format?: InputFormat | 'file' | undefined;
  /** Which of a folder's files to take, such as `*.pdf` or `!drafts/**`. */
  glob?: string[] | undefined;
  /** Remove from the index what was written for files that no longer exist. */
  prune?: boolean | undefined;
  /** A file, which is put in place whole, or a stream for JSON Lines. */
  output?: string | NodeJS.WritableStream | undefined;
  /** Default: beside the output, or else in the data folder. */
  failed?: string | undefined;
  /** Default: `.millrace`. */
  data?: string | undefined;
  /** A PostgreSQL URL, to keep progress and results there. */
  db?: string | undefined;
  /** Where blobs go, in place of the data folder or the database. */
  bucket?: BucketSettings | undefined;
  /** Only the first so many documents. */
  limit?: number | undefined;
  /** Start over, even if the last batch is unfinished. */
  fresh?: boolean | undefined;
  /** Reuse the identical calls of the last batch, even if it completed. */
  reuse?: boolean | undefined;
  /** Ends the run once the calls in flight have finished. */
  signal?: AbortSignal | undefined;
  /** Ends the run at once; the calls in flight will be made again. */
  forceSignal?: AbortSignal | undefined;
  /** Each document's result in input order; on a resume, the earlier ones too. */
  onResult?: ((result: Result) => unknown) | undefined;
  onProgress?: ((progress: Progress) => void) | undefined;
  /** Which batch this is, whom it waits for, services that pause and come back. */
  onNotice?: ((message: string) => void) | undefined;
}

export interface Result {
  /** In the input, from 0. */
  position: number;
  status: 'completed' | 'dropped' | 'failed';
  /** One for a completed document; after a split, one for each copy that came through. */
  outputs: Value[];
  error?: (Cause & { step?: string | undefined }) | undefined;
  /** Why a `stop` step ended it. */
  reason?: string | undefined;
}

export interface Counts {
  completed: number;
  dropped: number;
  failed: number;
}

export interface Progress extends Counts {
  /** Of those, how many an earlier run had finished. */
  earlier: number;
  /** An estimate, until all the input has been read. */
  total: number;
  totalIsExact: boolean;
  inFlight: number;
  waits: Wait[];
  services: ServiceState[];
}

/** Failed documents with the same cause. */
export interface CauseGroup extends Cause {
  step: string;
  count: number;
  /** The first of them, as `file:line`, or as `file` where that is one document. */
  first: string;
}

/** Why a run ended before its input did. Running it again goes on from there. */
export interface Interruption {
  kind: 'signal' | 'outage' | 'disk' | 'input' | 'output';
  message: string;
}

export interface Summary extends Counts {
  earlier: number;
  /** How many outputs were written. */
  written: number;
  ms: number;
  /** What this run did, step by step. */
  steps: StepTally[];
  /** Commonest first. */
  causes: CauseGroup[];
  /** Set when the file was written. */
  failedFile: string | undefined;
  /** `limit` left documents unread. */
  limited: boolean;
  /** With `prune`: how many files' records were removed. */
  pruned?: number;
  interruption: Interruption | undefined;
}
