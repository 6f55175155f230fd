import { applyChanges, type Change, writeInto } from '../value/change.js';
import { copyObject, type Json, type JsonObject, putMember } from '../value/json.js';
import type { Created, JobEvent, Labels, Rewound, StepEvent } from './events.js';
import { foldAttempt } from './fold-attempt.js';
import type { Block, Fan, Job, Lane, OpenStep, Origin } from './job.js';
import { foldTrace } from './trace.js';

const heardMax = 256;
const none: readonly never[] = [];

export function createJob(created: Created, origin: Origin): Job {
  const lane = { document: origin.document, steps: origin.steps, changes: undefined };
  const root = newBlock(0, lane, origin.index, origin.error);
  return {
    key: created.key,
    created,
    input: origin.input,
    item: origin.item,
    view: { id: created.key, pipeline: created.pipeline, errors: origin.errors },
    generation: 0,
    begun: false,
    startedAt: created.at,
    root,
    blocks: new Map<number, Block>().set(0, root),
    recovery: undefined,
    end: undefined,
    paused: false,
    labels: created.labels,
    signals: none,
    heard: none,
    stumbles: none,
    traces: origin.traces && new Map(origin.traces),
    blockCount: 1,
    taskCount: 0,
    eventCount: 1,
  };
}

export function ownOrigin(input: JsonObject): Origin {
  return { input, document: input, steps: {}, errors: {} };
}

/** Rebuilds a job from its events, with no plan and no evaluation. A child needs its origin. */
export function restoreJob(events: readonly JobEvent[], origin?: Origin): Job {
  const created = events[0];
  if (created?.type !== 'created') throw new Error('a journal must begin with its job');
  const job = createJob(created, origin ?? ownOrigin(created.input ?? {}));
  for (const event of lineageOf(events)) fold(job, event);
  return job;
}

/** The events after the first that lead to the present: all but those that a rerun went back over. */
export function lineageOf(events: readonly JobEvent[]): JobEvent[] {
  const lineage: JobEvent[] = [];
  for (let index = events.length - 1; index > 0; index--) {
    const event = events[index] as JobEvent;
    lineage.push(event);
    if (event.type !== 'rewound') continue;
    for (const ordinal of event.also?.toReversed() ?? []) lineage.push(events[ordinal] as JobEvent);
    index = event.to;
  }
  return lineage.reverse();
}

/** The only way that a job changes. A `completed` whose changes do not fit throws a Fault and changes nothing. */
export function fold(job: Job, event: JobEvent): void {
  switch (event.type) {
    case 'created':
      throw new Error('a job is created once');
    case 'recovering': {
      const block = openBlock(job, job.root, { ...job.root.lane }, job.root.index, asJson(event.error));
      job.recovery = { block, error: event.error };
      break;
    }
    case 'ended':
      job.end = event;
      job.paused = false;
      break;
    case 'rewound':
      rewind(job, event);
      beginGeneration(job, event.at);
      break;
    case 'reopened':
      beginGeneration(job, event.at);
      break;
    case 'paused':
      job.paused = true;
      break;
    case 'unpaused':
      job.paused = false;
      job.startedAt = event.at;
      break;
    case 'labelled':
      job.labels = relabel(job.labels, event.labels);
      break;
    case 'signalled':
    case 'noted':
      if (event.type === 'signalled') job.signals = [...job.signals, { name: event.name, body: event.body }];
      if (event.id !== undefined) job.heard = [...job.heard.slice(1 - heardMax), event.id];
      break;
    case 'signalPassed':
      useSignal(job, event.name);
      break;
    default:
      foldStep(job, job.blocks.get(event.block ?? 0) as Block, event);
  }
  job.eventCount++;
}

function beginGeneration(job: Job, at: number): void {
  if (job.recovery) forget(job, [job.recovery.block]);
  job.recovery = undefined;
  job.end = undefined;
  job.generation++;
  job.begun = false;
  job.startedAt = at;
  for (const block of job.blocks.values()) reopen(block);
}

function rewind(job: Job, { to, kept, moved, input }: Rewound): void {
  Object.assign(job, kept, { paused: false, signals: none });
  if (input) job.input = input;
  if (input && to === 1) job.root.lane.document = input;
  if (!moved) return;
  close(job, job.root);
  job.root.done = moved.done;
}

export function relabel(labels: Labels | undefined, changes: Record<string, string | null>): Labels {
  const changed = copyObject(labels ?? {});
  for (const [name, value] of Object.entries(changes)) {
    if (value === null) delete changed[name];
    else putMember(changed, name, value);
  }
  return changed;
}

function useSignal(job: Job, name: string): void {
  job.signals = job.signals.toSpliced(
    job.signals.findIndex((signal) => signal.name === name),
    1,
  );
}

function foldStep(job: Job, block: Block, event: StepEvent): void {
  if (!job.begun) {
    job.begun = true;
    job.startedAt = event.at;
  }
  if (job.traces || event.type === 'given') foldTrace(job, block, event);
  if (event.type === 'given') return;
  if (event.type === 'completed') {
    complete(block, event);
    if (event.signal !== undefined) useSignal(job, event.signal);
    noteError(job, event.step, undefined);
    close(job, block);
    return;
  }
  if (event.type === 'skipped' || event.type === 'tolerated') {
    // An earlier turn of a loop may have left an output.
    const { [event.step]: _earlier, ...steps } = block.lane.steps;
    block.lane.steps = steps;
    noteError(job, event.step, event.type === 'tolerated' ? asJson(event.error) : undefined);
    close(job, block);
    return;
  }
  block.open ??= newOpenStep(job, event);
  const { open } = block;
  switch (event.type) {
    case 'scheduled':
    case 'accepted':
    case 'handedOver':
    case 'claimed':
    case 'progressed':
    case 'released':
    case 'attemptFailed':
      foldAttempt(job, open, event);
      break;
    case 'failed':
      open.failure = event.error;
      break;
    case 'abandoned':
      if (open.attempt) open.attempt.task = open.attempt.away = open.attempt.key = undefined;
      for (const index of open.fan?.running ?? []) open.fan?.failed.add(index);
      open.fan?.running.clear();
      break;
    case 'slept':
      open.sleepUntil = event.until;
      open.signal = event.signal;
      break;
    case 'branched':
      open.choice = event.branch;
      open.blocks = [openBlock(job, block, block.lane)];
      break;
    case 'turned':
      forget(job, open.blocks);
      open.choice = (open.choice ?? -1) + 1;
      open.blocks = [openBlock(job, block, block.lane, open.choice)];
      break;
    case 'forked':
      open.forked = true;
      open.blocks = Array.from({ length: event.branches }, () => openBlock(job, block, { ...block.lane, changes: [] }));
      break;
    case 'fanned':
      open.fan = { ...event, children: [], results: [], running: new Set(), failed: new Set(), redo: [] };
      break;
    default:
      foldItem(job, open.fan as Fan, event);
  }
}

/** `job.errors` tells how a step went the last time, so a later turn of a loop clears it. */
function noteError(job: Job, step: string, error: Json | undefined): void {
  if (error === undefined && !Object.hasOwn(job.view.errors, step)) return;
  const { [step]: _earlier, ...errors } = job.view.errors;
  job.view = { ...job.view, errors: error === undefined ? errors : { ...errors, [step]: error } };
}

function complete(block: Block, event: StepEvent & { type: 'completed' }): void {
  const { lane, open } = block;
  const output = event.output === undefined ? event.result : event.output;
  const branches = open?.forked ? open.blocks : [];
  let changes: Change[] = event.changes ?? [];
  for (const branch of branches) changes = changes.concat(branch.lane.changes ?? []);
  if (event.into && output !== undefined) changes = changes.concat(writeInto(event.into, output));
  lane.document = applyChanges(lane.document, changes);
  if (lane.changes) for (const change of changes) lane.changes.push(change);

  const before = lane.steps;
  const steps = copyObject(before);
  for (const { lane: branch } of branches) {
    for (const id of Object.keys({ ...before, ...branch.steps })) {
      if (!Object.hasOwn(branch.steps, id)) delete steps[id];
      else if (branch.steps[id] !== before[id]) steps[id] = branch.steps[id] as Json;
    }
  }
  if (output === undefined) delete steps[event.step];
  else block.last = steps[event.step] = output;
  lane.steps = steps;
}

function foldItem(job: Job, fan: Fan, event: StepEvent & { type: 'spawned' | 'itemEnded' }): void {
  const { index } = event;
  if (event.type === 'spawned') {
    if (fan.redo.at(-1) === index) fan.redo.pop();
    fan.children[index] = event.job;
    fan.results[index] = undefined;
    fan.running.add(index);
    return;
  }
  fan.running.delete(index);
  fan.results[index] = event;
  if (event.stopped) fan.stopped = true;
  if (event.stumbles)
    job.stumbles = job.stumbles.concat(event.stumbles.map((each) => ({ item: fan.items[index], ...each })));
  if (event.status === 'failed' || event.status === 'cancelled') fan.failed.add(index);
}

/** A step that holds others keeps their progress; any other starts again. */
function reopen(block: Block): void {
  const { open } = block;
  if (!open) return;
  open.failure = undefined;
  if (open.fan) {
    open.fan.redo = [...open.fan.redo, ...open.fan.failed].sort((first, second) => second - first);
    open.fan.failed.clear();
  } else if (open.blocks.length === 0) block.open = undefined;
}

function close(job: Job, block: Block): void {
  if (block.open) forget(job, block.open.blocks);
  block.open = block.given = undefined;
  block.done++;
}

function forget(job: Job, blocks: Block[]): void {
  for (const block of blocks) {
    job.blocks.delete(block.number);
    if (block.open) forget(job, block.open.blocks);
  }
}

function openBlock(job: Job, outer: Block, lane: Lane, index = outer.index, error = outer.error): Block {
  const block = newBlock(job.blockCount++, lane, index, error);
  job.blocks.set(block.number, block);
  return block;
}

function newBlock(number: number, lane: Lane, index: number | undefined, error: Json | undefined): Block {
  return { number, lane, index, error, done: 0, last: undefined, open: undefined, given: undefined };
}

function newOpenStep({ view, eventCount }: Job, { step, at }: StepEvent): OpenStep {
  return {
    id: step,
    ordinal: eventCount,
    startedAt: at,
    view,
    failure: undefined,
    attempt: undefined,
    sleepUntil: undefined,
    signal: undefined,
    choice: undefined,
    blocks: [],
    forked: false,
    fan: undefined,
  };
}

/** A failure as expressions see it, without its absent members. */
export function asJson(failure: object): JsonObject {
  return Object.fromEntries(Object.entries(failure).filter(([, member]) => member !== undefined));
}
