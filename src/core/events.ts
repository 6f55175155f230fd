import type { Change } from '../value/change.js';
import type { Json, JsonObject } from '../value/json.js';
import type { Path } from '../value/path.js';
import type { FanMode } from './plan.js';

// These types are the stored format of a job: a change to them needs a migration.

export type EndStatus = 'completed' | 'dropped' | 'failed' | 'cancelled';

export type Cause = {
  /** A stable name, such as `http.422`, `timeout` or `limit.replySize`. */
  code: string;
  message: string;
  /** The beginning of what the service answered. */
  reply?: string | undefined;
};

export type Failure = Cause & {
  step?: string | undefined;
  attempts?: number | undefined;
  /** Which item failed, outermost fan-out first. */
  item?: number[] | undefined;
};

/** How an attempt's call went, apart from its outcome. */
export type CallRecord = {
  /** From sending to the reply. */
  ms?: number | undefined;
  /** The keyed hash of the request, by which a later batch finds this result. */
  digest?: string | undefined;
  cost?: number | undefined;
  /** The result came from the cache or an earlier batch. */
  reused?: true | undefined;
};

/** A block is one list of steps being walked. The pipeline's own is 0; the others count up as they open. */
type AtStep = { step: string; block?: number | undefined; at: number };

export type StepEvent = AtStep &
  (
    | { type: 'skipped' }
    /** `call` is the task whose idempotency key this one repeats; without it, a new answer is wanted. */
    | { type: 'scheduled'; task: number; call?: number | undefined }
    | { type: 'accepted'; task: number; handle: Json; address?: string | undefined }
    | {
        type: 'attemptFailed';
        task: number;
        error: Cause;
        call: CallRecord;
        result?: Json | undefined;
        /** Absent when the step has no attempt left. */
        retryAt?: number | undefined;
        fresh?: true | undefined;
        /** The attempt is not held against the document. */
        free?: true | undefined;
      }
    | {
        type: 'completed';
        task?: number | undefined;
        call?: CallRecord | undefined;
        result?: Json | undefined;
        /** Absent where it is the result. */
        output?: Json | undefined;
        changes?: Change[] | undefined;
        into?: Path | undefined;
        warning?: string | undefined;
      }
    | { type: 'failed'; error: Failure }
    | { type: 'tolerated'; error: Failure }
    /** The open task or children are given up; their late results change nothing. */
    | { type: 'abandoned' }
    | { type: 'slept'; until: number }
    | { type: 'branched'; branch: number }
    | { type: 'forked'; branches: number }
    | { type: 'turned' }
    | { type: 'fanned'; mode: FanMode; items: Json[] }
    | { type: 'spawned'; index: number; job: number }
    | ({ type: 'itemEnded'; index: number } & ItemResult)
  );

export type ItemResult = {
  status: EndStatus;
  output?: Json | undefined;
  /** In place of `output`, where the child is a copy or was split into copies. */
  documents?: Json[] | undefined;
  error?: Failure | undefined;
  reason?: string | undefined;
};

/** A child's input is not stored: it is its parent's state and its item. */
export type Created = { type: 'created'; at: number; key: string; pipeline: string; input?: JsonObject };

export type Ended = {
  type: 'ended';
  at: number;
  status: EndStatus;
  /** Where a step ended it early: that step, and the block whose document is the job's last. */
  step?: string | undefined;
  block?: number | undefined;
  output?: Json | undefined;
  error?: Failure | undefined;
  reason?: string | undefined;
};

export type JobEvent =
  | Created
  | StepEvent
  /** The `onFailure` steps begin. */
  | { type: 'recovering'; at: number; error: Failure }
  | Ended
  /** A person's retry: a new generation goes on from whatever failed. */
  | { type: 'reopened'; at: number };
