import type { Change } from '../value/change.js';
import type { Json, JsonObject } from '../value/json.js';
import type { Path } from '../value/path.js';
import type { FanMode } from './plan.js';

// These types are the stored format of a job: a change to them needs a migration.

export type EndStatus = 'completed' | 'dropped' | 'failed' | 'cancelled';

export const unfinishedStatuses = ['running', 'paused'] as const;

export const jobStatuses = [...unfinishedStatuses, 'completed', 'dropped', 'failed', 'cancelled'] as const;

export type JobStatus = (typeof jobStatuses)[number];

export const isUnfinished = (status: string | undefined): boolean => unfinishedStatuses.some((each) => each === status);

export type Labels = Record<string, string>;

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
    /** The input of the task that begins with the next event. */
    | { type: 'given'; input: Json }
    | {
        type: 'scheduled';
        task: number;
        /** The task whose idempotency key this one repeats; without it, a new answer is wanted. */
        call?: number | undefined;
        /** What a reply that cannot name its task will be known by. */
        key?: string | undefined;
      }
    /** The task is on a queue, or its request has gone out. Its result will come through the inbox. */
    | { type: 'handedOver'; task: number; queue?: string | undefined; until?: number | undefined }
    | { type: 'claimed'; task: number; worker?: string | undefined }
    /** A sign of life, which renews the lease. */
    | { type: 'progressed'; task: number; progress?: Json | undefined }
    /** Its worker has put it back on the queue. */
    | { type: 'released'; task: number; until: number; progress?: Json | undefined }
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
        /** The kept signal that it used up. */
        signal?: string | undefined;
      }
    | { type: 'failed'; error: Failure }
    | { type: 'tolerated'; error: Failure }
    /** The open task or children are given up; their late results change nothing. */
    | { type: 'abandoned' }
    | { type: 'slept'; until?: number | undefined; signal?: string | undefined }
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
  /** Of a child that keeps traces: its failed steps, and whether a `stop` completed it. */
  stumbles?: readonly Stumble[] | undefined;
  stopped?: true | undefined;
};

/** A step that had a failed attempt. A traced one has its loop's `index`, and the `item` of the child that ran it. */
export type Stumble = { step: string; index?: number | undefined; item?: Json | undefined };

/** What a submitter says of a job besides its document. */
export type Particulars = {
  /** Higher goes first. */
  priority?: number | undefined;
  externalId?: string | undefined;
  labels?: Labels | undefined;
  /** The W3C trace context that its calls continue. */
  trace?: { traceparent: string; tracestate?: string | undefined } | undefined;
};

export type Created = Particulars & {
  type: 'created';
  at: number;
  key: string;
  pipeline: string;
  /** A child's is not stored: it is its parent's state and its item. */
  input?: JsonObject;
  /** A child's place: the ordinal of its parent's `fanned` event, and its item's index. */
  from?: [event: number, index: number];
};

/** A rerun. It follows on the first `to` events, so it restates what the ones in between must not take with them. */
export type Rewound = {
  type: 'rewound';
  at: number;
  to: number;
  /** The ordinals of later events that stay: those by which other branches' open tasks went on to complete. */
  also?: number[] | undefined;
  /** With another version of the pipeline: the one before, and how many of the new one's own steps are behind. */
  moved?: { from: number; done: number } | undefined;
  /** In place of the job's input and, where it starts over, its document. */
  input?: JsonObject | undefined;
  kept: { generation: number; taskCount: number; eventCount: number; labels: Labels | undefined };
};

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
  | { type: 'reopened'; at: number }
  | Rewound
  | { type: 'paused' | 'unpaused'; at: number }
  /** Null removes a label. */
  | { type: 'labelled'; at: number; labels: Record<string, string | null> }
  /** Kept until a step takes it. A second message with the same `id` is a repeat. */
  | { type: 'signalled'; at: number; name: string; body: Json; id?: string | undefined }
  /** A kept signal went to a child that awaits it, or its step rejected it. */
  | { type: 'signalPassed'; at: number; name: string }
  /** Something said of the job from outside, for the record. */
  | { type: 'noted'; at: number; note: Json; id?: string | undefined };
