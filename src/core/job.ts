import type { Change } from '../value/change.js';
import type { Json, JsonObject } from '../value/json.js';
import type { Path } from '../value/path.js';
import type { Trace } from '../value/scope.js';
import type { Created, Ended, Failure, ItemResult, JobStatus, Labels, Stumble } from './events.js';
import type { FanMode } from './plan.js';

/** A job as its events leave it. It holds only what is open, so its size does not grow with its history. */
export interface Job {
  /** Unique in the world; idempotency keys are made from it. */
  readonly key: string;
  readonly created: Created;
  input: JsonObject;
  readonly item: Json | undefined;
  /** What expressions see as `job`. */
  view: { id: string; pipeline: string; errors: JsonObject };
  generation: number;
  /** Whether this generation has come to a step. Until then the job may wait for room, and no deadline runs. */
  begun: boolean;
  /** When this generation began, or a pause ended. */
  startedAt: number;
  readonly root: Block;
  readonly blocks: Map<number, Block>;
  recovery: { block: Block; error: Failure } | undefined;
  end: Ended | undefined;
  paused: boolean;
  labels: Labels | undefined;
  /** Signals that no step has taken yet, oldest first. */
  signals: readonly { name: string; body: Json }[];
  /** The ids of the latest signals and notes. */
  heard: readonly string[];
  /** The steps that have had a failed attempt, timeouts aside. */
  stumbles: readonly Stumble[];
  traces: Map<string, Trace> | undefined;
  blockCount: number;
  taskCount: number;
  eventCount: number;
}

/** A document and the step outputs beside it. Each parallel branch has its own. */
export interface Lane {
  document: JsonObject;
  steps: JsonObject;
  /** In a branch: what the join has to merge. */
  changes: Change[] | undefined;
}

/** One list of steps being walked. */
export interface Block {
  readonly number: number;
  readonly lane: Lane;
  /** What expressions see as `index` and `error`. */
  readonly index: number | undefined;
  readonly error: Json | undefined;
  /** How many of its steps are behind it. */
  done: number;
  last: Json | undefined;
  open: OpenStep | undefined;
  /** The recorded input of the step that it stands at. */
  given: Json | undefined;
}

/** The step that a block stands at. A failed step stays open, so that a retry goes on from it. */
export interface OpenStep {
  readonly id: string;
  /** Which of the job's events opened it. */
  readonly ordinal: number;
  readonly startedAt: number;
  /** As the step began. Another branch may add an error, which must not alter a repeated request or a child's origin. */
  readonly view: Job['view'];
  failure: Failure | undefined;
  attempt: Attempt | undefined;
  sleepUntil: number | undefined;
  signal: string | undefined;
  /** A switch's branch or a loop's turn, from 0. */
  choice: number | undefined;
  blocks: Block[];
  /** The blocks are parallel branches. */
  forked: boolean;
  fan: Fan | undefined;
}

export interface Attempt {
  /** The open task. Its number fences its result. */
  task: number | undefined;
  scheduledAt: number;
  key: string | undefined;
  away: Away | undefined;
  /** The task that first asked for this answer, and when. */
  call: number;
  calledAt: number;
  failures: number;
  freeFailures: number;
  /** The code of the last failure. */
  after: string | undefined;
  retryAt: number | undefined;
  /** The next attempt asks for a new answer. */
  fresh: boolean;
  /** The service's ticket for work that it has accepted. */
  accepted: { handle: Json; address: string | undefined } | undefined;
}

/** A task that is out of the engine's hands. */
export interface Away {
  queue: string | undefined;
  /** From when it may be claimed. */
  dueAt: number;
  /** It is with a worker or a service, and not on its queue. */
  taken: boolean;
  /** When it was first taken, and how often it has been. */
  startedAt: number | undefined;
  claims: number;
  heardAt: number;
  worker: string | undefined;
  progress: Json | undefined;
}

export interface Fan {
  readonly mode: FanMode;
  readonly items: Json[];
  /** The job id of each item started so far. */
  readonly children: number[];
  readonly results: (ItemResult | undefined)[];
  readonly running: Set<number>;
  readonly failed: Set<number>;
  /** Items to take up again after a retry, the next one last. */
  redo: number[];
  /** An item has `stopped`. */
  stopped?: true;
}

/** What a job starts from. */
export interface Origin {
  input: JsonObject;
  document: JsonObject;
  steps: JsonObject;
  errors: JsonObject;
  item?: Json | undefined;
  index?: number | undefined;
  error?: Json | undefined;
  traces?: Job['traces'];
}

export function statusOf(job: Job): JobStatus {
  return job.end?.status ?? (job.paused ? 'paused' : 'running');
}

/** The innermost step that the job stands at; in parallel branches, the first unfinished one. */
export function stepOf(job: Job): string | undefined {
  if (job.end) return job.end.error?.step;
  let open = (job.recovery?.block ?? job.root).open;
  for (let inner = open; inner; inner = inner.blocks.find((block) => block.open)?.open) open = inner;
  return open?.id;
}

export function documentOf(job: Job): JsonObject {
  return (job.blocks.get(job.end?.block ?? 0) ?? job.root).lane.document;
}

export function splitOf(job: Job): (Fan & { mode: { as: Path } }) | undefined {
  const fan = job.root.open?.fan;
  return fan?.mode.type === 'split' ? (fan as Fan & { mode: { as: Path } }) : undefined;
}

/** What an ended job gives: one value, or a split's surviving copies even where others failed. */
export function outputsOf(job: Job): Json[] {
  const split = splitOf(job);
  if (split && job.end?.status !== 'dropped') return split.results.flatMap((result) => result?.documents ?? []);
  if (job.end?.status !== 'completed') return [];
  return [job.end.output === undefined ? documentOf(job) : job.end.output];
}
