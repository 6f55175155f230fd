import { applyChanges } from '../value/change.js';
import type { Json, JsonObject } from '../value/json.js';
import type { Scope } from '../value/scope.js';
import { ownOrigin } from './fold.js';
import type { Attempt, Block, Fan, Job, OpenStep, Origin } from './job.js';

export function scopeAt(job: Job, block: Block, clock: number, draw = `e${job.eventCount}`): Scope {
  return {
    doc: block.lane.document,
    input: job.input,
    steps: block.lane.steps,
    job: job.view,
    item: job.item,
    index: block.index,
    error: block.error,
    result: undefined,
    output: undefined,
    clock,
    seed: `${job.key}-${draw}`,
    given: block.given,
    traces: job.traces,
  };
}

/** The same for every attempt that repeats a call, so the same request goes with the same key, which is its `seed`. */
export function scopeOfCall(job: Job, block: Block, attempt: Attempt): Scope {
  const scope = scopeAt(job, block, attempt.calledAt, `${attempt.call}`);
  scope.job = (block.open as OpenStep).view;
  return scope;
}

/** Where a child starts. Its parent's lane stands still for as long as the fan-out is open. */
export function originOfItem(parent: Job, block: Block, index: number): Origin {
  const { fan, view } = block.open as OpenStep;
  const { mode, items } = fan as Fan;
  const item = items[index] as Json;
  if (mode.type === 'call') return ownOrigin(item as JsonObject);
  const { document, steps } = block.lane;
  return {
    input: parent.input,
    document: mode.type === 'split' ? applyChanges(document, [{ op: 'set', path: mode.as, value: item }]) : document,
    steps,
    errors: view.errors,
    item,
    index,
    error: block.error,
    traces: parent.traces,
  };
}
