import type { Verdict } from '../core/commands/settle.js';
import type { CallRecord, Created } from '../core/events.js';
import type { Attempt } from '../core/job.js';
import type { Json } from '../value/json.js';
import type { Scope } from '../value/scope.js';
import type { Work } from './action.js';

/** Whatever a task is with at the moment: a call, a batch being gathered, another task's identical call. */
export interface Holder {
  /** The service has been sent its request. */
  readonly underWay?: boolean;
  remove(task: Task): void;
  whyWaiting(): string;
}

/** One attempt at an action, from when it is durable until its result is. */
export interface Task {
  readonly work: Work;
  readonly scope: Scope;
  readonly attempt: Readonly<Attempt>;
  /** Its call only hands the work over, and its result comes through the inbox. */
  readonly handsOver: boolean;
  /** Those of the job that was submitted. */
  readonly created: Created;
  /** Its job, or this step, has failed before. */
  readonly retried: boolean;
  /** Its own request or, where calls are shared, its item. */
  request: unknown;
  cost: number | undefined;
  digest: string | undefined;
  holder: Holder | undefined;
  aborted: boolean;
  /** Gives whether the result was taken as the step's. */
  settle(verdict: Verdict, call: CallRecord): boolean;
  accept(handle: Json, address: string | undefined): void;
}
