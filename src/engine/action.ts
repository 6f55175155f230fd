import type { Verdict } from '../core/commands/settle.js';
import type { Particulars } from '../core/events.js';
import type { Evaluate, Plan } from '../core/plan.js';
import type { Outcome, Service, Trouble } from '../services/service.js';
import type { Blobs } from '../store/blobs.js';
import type { CatalogWriter } from '../store/catalog/record.js';
import type { Pins } from '../store/pins.js';
import type { Json } from '../value/json.js';
import type { Scope } from '../value/scope.js';

/** One call, as an action sees it. */
export interface Call {
  /** The same across crashes and automatic retries; another when a new answer is wanted. */
  readonly key: string;
  /** Which of its service's addresses to use. */
  readonly address: string | undefined;
  /** After a `pending` outcome: the handle that the first one gave, and the note that the last one gave. */
  readonly handle: Json | undefined;
  readonly note: Json | undefined;
  readonly scope: Scope;
  readonly blobs: Blobs;
  readonly catalog?: CatalogWriter | undefined;
  /** What must stay the same for its job, through retries and restarts. */
  readonly pins?: Pins | undefined;
  /** The trace context that the job was submitted with. A batched call has none. */
  readonly trace?: Particulars['trace'];
  /** Aborted at the timeout, or when the job no longer wants the result. */
  readonly signal: AbortSignal;
  /** A cheaper way to hear of that, for one listener. */
  onAbort(listener: () => void): void;
  /** Starts the timeout afresh. `progress` is shown as what the task waits for. */
  heartbeat(progress?: string): void;
}

/** For a batched call that a service answers item by item. Those that met trouble are sent again without the rest. */
export interface ItemOutcomes {
  type: 'items';
  /** In the order of `scope.batch`. */
  outcomes: (Verdict | Trouble)[];
}

/** What a step does in the world. Retries, timeouts, limits, caching and batching are the engine's. */
export interface Action<Request = unknown> {
  /** Derives the request, with no side effect. A Fault fails the document without a call. */
  prepare(scope: Scope): Request;
  /** Equal texts mean equal requests. Without this the action is a write, and is never cached or reused. */
  identify?(request: Request): string;
  /** The request as people would read it, with no secret in it. An action that reaches outside has this. */
  describe?(request: Request): Json;
  /** A Fault fails the document. Any other error is not its doing: it stops a run, and on a server is `internal`. */
  send(request: Request, call: Call): Promise<Outcome | ItemOutcomes>;
}

/** The request of an action whose tasks go on a queue. */
export interface QueuedRequest {
  /** What the worker is handed. */
  input: Json;
  /** For a protocol that tells its workers more of a task. */
  about?: Json | undefined;
}

/** How tasks of different documents share a call. */
export interface Batching {
  item: Evaluate<Json>;
  /** Only tasks with the same text can share a call: it holds all else that the request reads. */
  group: Evaluate<string>;
  /** From the call's result, the list with one result per item. */
  results: Evaluate<Json | undefined>;
  /** Tells apart steps that read the same reply differently. */
  identity: Evaluate<string>;
  size: number;
  costMax: number;
  waitMs: number;
}

/** An action, and how the engine is to treat it. */
export interface Work {
  /** The step's name in reports. */
  label: string;
  action: Action;
  service: Service;
  /** For one call, from when it is sent. */
  timeoutMs: number;
  /** For work that the service has accepted, from then until its result. */
  pendingTimeoutMs: number;
  /** The least time before a call that met trouble is sent again within one attempt. */
  resendDelayMs?: number | undefined;
  cost?: Evaluate<number> | undefined;
  /** How long a result is cached; 0 for not at all. */
  cacheMs: number;
  /** A later batch may use its results. */
  reusable: boolean;
  batching?: Batching | undefined;
}

export type RunnablePlan = Plan<Work>;
