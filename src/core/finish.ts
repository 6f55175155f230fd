import { Fault } from '../value/fault.js';
import type { Json } from '../value/json.js';
import { measure } from '../value/measure.js';
import type { Cause, Failure } from './events.js';
import type { Block } from './job.js';
import type { Step } from './plan.js';
import { originOfItem } from './scope.js';
import { done, type Progress, type Turn } from './turn.js';

/** A step's output, from its result. Throws a Fault where `pick` or `expect` rejects it. */
export function judge(
  turn: Turn,
  block: Block,
  step: Step,
  result: Json | undefined,
): { output: Json | undefined; warning?: string | undefined } {
  if (!step.pick && !step.expect && !step.warn) return { output: result };
  const scope = turn.scope(block);
  scope.result = result;
  scope.output = step.pick ? step.pick(scope) : result;
  step.expect?.(scope);
  return { output: scope.output, warning: step.warn?.(scope) };
}

/** Puts on record the input of a task that is about to begin. */
export function give(turn: Turn, block: Block, step: Step, task: string): void {
  const input = step.given?.(turn.scope(block), task) ?? null;
  measure(input, turn.plan.documentBytesMax);
  turn.emitAt(block, step.id, { type: 'given', input });
}

/** Completes a step that made no call. Its result can be had again from the journal, so only the output is kept. */
export function finish(turn: Turn, block: Block, step: Step, result: Json | undefined, signal?: string): Progress {
  const { output, warning } = judge(turn, block, step, result);
  if (output !== undefined) measure(output, turn.plan.documentBytesMax);
  turn.emitAt(block, step.id, { type: 'completed', output, into: step.into, warning, signal });
  return done;
}

export function fail(turn: Turn, block: Block, step: Step, error: Failure): Progress {
  if (typeof step.onError === 'function' ? step.onError(error) : step.onError === 'continue') {
    turn.emitAt(block, step.id, { type: 'tolerated', error });
    return done;
  }
  turn.emitAt(block, step.id, { type: 'failed', error });
  return { type: 'failed', error };
}

/** Anything but a Fault is a bug, and must not pass for a document's failure. */
export function causeOf(error: unknown): Cause {
  if (error instanceof Fault) return { code: error.code, message: error.message };
  throw error;
}

/** Gives up every call and child under way in a block. */
export function abandon(turn: Turn, block: Block): void {
  const { open } = block;
  if (!open) return;
  for (const inner of open.blocks) abandon(turn, inner);
  const task = open.attempt?.task;
  if (task === undefined && !open.fan?.running.size) return;
  if (task !== undefined) turn.effects.push({ type: 'abort', task });
  for (const index of open.fan?.running ?? []) {
    const job = open.fan?.children[index] as number;
    turn.effects.push({ type: 'cancel', block, index, job, origin: originOfItem(turn.job, block, index) });
  }
  turn.emitAt(block, open.id, { type: 'abandoned' });
}
