import type { Json } from '../value/json.js';
import type { Path } from '../value/path.js';
import type { Scope } from '../value/scope.js';
import type { Verdict } from './commands/settle.js';
import type { Cause } from './events.js';

/** Throws a Fault when the document does not fit the expression. */
export type Evaluate<Value> = (scope: Scope) => Value;

/** What every dialect compiles to. Only the engine looks into an action's `Work`. */
export interface Plan<Work = unknown> {
  name: string;
  steps: Node<Work>[];
  /** What a completed job gives: its document, its last step's output, or a value made from them. */
  yields: 'document' | 'last' | Evaluate<Json>;
  onFailure?: Node<Work>[] | undefined;
  timeoutMs?: number | undefined;
  /** One deadline for all jobs, counted from the engine's start. */
  runTimeoutMs?: number | undefined;
  documentBytesMax: number;
}

export interface Step {
  id: string;
  when?: Evaluate<boolean> | undefined;
  /**
   * Evaluated as each of its tasks begins, and recorded. The step sees it as `given`, and all steps see its latest
   * task in `traces`. For an input that could not be derived again, as one that reads another branch.
   */
  given?: ((scope: Scope, task: string) => Json) | undefined;
  /** Where it gives nothing, nothing is written `into` the document. */
  pick?: Evaluate<Json | undefined> | undefined;
  /** Throws a Fault to reject the output. */
  expect?: Evaluate<void> | undefined;
  /** Something to tell of an output that is taken all the same. Warnings are counted by their text. */
  warn?: Evaluate<string | undefined> | undefined;
  into?: Path | undefined;
  /** A function tells which failures to go on after. */
  onError?: 'fail' | 'continue' | ((error: Cause) => boolean) | undefined;
  /** For steps that hold other steps. The engine times an action itself, from when its call is sent. */
  timeoutMs?: number | undefined;
}

export interface RetryPolicy {
  /** The first one included. */
  attempts: number;
  delayMs: number;
  maxDelayMs: number;
  /** In place of the doubling delay: the wait after a failure, or nothing to give up. `jitter` is from 0 to 1. */
  delayAfter?: ((error: Cause, scope: Scope, jitter: number) => number | undefined) | undefined;
}

export const defaultRetry: Readonly<RetryPolicy> = { attempts: 5, delayMs: 500, maxDelayMs: 60_000 };

export interface ActionNode<Work = unknown> extends Step {
  kind: 'action';
  work: Work;
  retry: RetryPolicy;
  awaits?: Awaiting | undefined;
}

/** For an action whose result comes later, through the inbox. Meanwhile its job may leave memory. */
export interface Awaiting {
  /** The queue that its tasks are offered on. Without one, the action's call hands the work over. */
  queue?: Evaluate<string> | undefined;
  /** While its job is paused, no worker is handed its tasks. */
  pausable?: boolean | undefined;
  /** The action has nothing to send or look up, so its task is handed over as it is scheduled. */
  direct?: boolean | undefined;
  /** What a reply is known by where it cannot name its task. Such a reply counts for any attempt at the step. */
  key?: Evaluate<string> | undefined;
  /** The longest silence once the task is taken. */
  leaseMs?: number | undefined;
  /** From when the task is first taken until its result. */
  timeoutMs?: number | undefined;
  /** Where replies come by a way of their own: since when that has been open. Infinity while it is not. */
  listeningSince?: (() => number) | undefined;
  /** A larger result fails the step. */
  resultBytesMax?: number | undefined;
  /** Its first task may be claimed only after this long. A retry is then queued at once too, due after its delay. */
  delayMs?: number | undefined;
  /** How the task ends if no result has come by some time. */
  expiry?: Evaluate<{ at: number; verdict: Verdict } | undefined> | undefined;
  /** What a reply means, given as `scope.result`. By default it is the result. A Fault fails the step. */
  read?: Evaluate<Reading> | undefined;
}

export type Reading = Verdict | { type: 'progress'; progress?: Json | undefined } | { type: 'ignore'; reason: string };

export interface SetNode extends Step {
  kind: 'set';
  value: Evaluate<Json>;
}

export interface WaitNode extends Step {
  kind: 'wait';
  /** When it ends or, with a signal, gives up. */
  until?: Evaluate<number> | undefined;
  signal?: Evaluate<string> | undefined;
  /** The result if no signal comes in time. Without it the step then fails. */
  fallback?: Evaluate<Json> | undefined;
}

export interface StopNode extends Step {
  kind: 'stop';
  status: 'completed' | 'dropped' | 'failed';
  reason?: Evaluate<string> | undefined;
}

export interface SwitchNode<Work = unknown> extends Step {
  kind: 'switch';
  branches: { when?: Evaluate<boolean> | undefined; steps: Node<Work>[] }[];
}

export interface ParallelNode<Work = unknown> extends Step {
  kind: 'parallel';
  branches: { name: string; steps: Node<Work>[] }[];
  /** A failed branch ends the others at once. */
  failsFast?: boolean | undefined;
}

export interface LoopNode<Work = unknown> extends Step {
  kind: 'loop';
  steps: Node<Work>[];
  until?: Evaluate<boolean> | undefined;
  max: number;
}

/** How a child job starts: beside its item, as a copy that holds its item, or with its item as its own input. */
export type FanMode = { type: 'forEach' } | { type: 'split'; as: Path } | { type: 'call' };

/** One child job per item. */
export interface FanNode<Work = unknown> extends Step {
  kind: 'fan';
  mode: FanMode;
  items: Evaluate<Json[]>;
  body: Plan<Work>;
  /** Where an item decides its own steps; `body` is then a typical one. It must not throw, and never vary. */
  bodyOf?: ((item: Json) => Plan<Work>) | undefined;
  concurrency: number;
  /** Whether an item starts only when all before it have ended. */
  waitsForEarlier?: ((index: number, itemCount: number) => boolean) | undefined;
  onItemError: 'fail' | 'continue';
  /** An item that fails the step ends the others at once. */
  failsFast?: boolean | undefined;
  /** A traced item that stops as completed ends the others at once. The step gives the outputs that it has by then. */
  endsAtStop?: boolean | undefined;
}

export function bodyOf<Work>(node: FanNode<Work>, item: Json | undefined): Plan<Work> {
  return node.bodyOf?.(item ?? null) ?? node.body;
}

export type Node<Work = unknown> =
  | ActionNode<Work>
  | SetNode
  | WaitNode
  | StopNode
  | SwitchNode<Work>
  | ParallelNode<Work>
  | LoopNode<Work>
  | FanNode<Work>;

/** Every step of a plan and of the plans within it, in the order written, each with the plan that it stands in. */
export function* nodesOf<Work>(
  plan: Plan<Work>,
  steps = [...plan.steps, ...(plan.onFailure ?? [])],
): Generator<{ node: Node<Work>; plan: Plan<Work> }> {
  for (const node of steps) {
    yield { node, plan };
    if (node.kind === 'loop') yield* nodesOf(plan, node.steps);
    else if ('branches' in node) for (const branch of node.branches) yield* nodesOf(plan, branch.steps);
    // A split's steps are those that follow it.
    else if (node.kind === 'fan' && node.mode.type !== 'split') yield* nodesOf(node.body);
  }
}
