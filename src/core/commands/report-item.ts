import type { Ended, ItemResult } from '../events.js';
import { stumblesOf } from '../fold-attempt.js';
import { type Block, type Job, outputsOf, splitOf } from '../job.js';
import type { Turn } from '../turn.js';

/** A child has ended. This goes into the same commit as that end, so each item is joined exactly once. */
export interface ReportItem {
  type: 'reportItem';
  block: Block;
  index: number;
  childId: number;
  child: Job;
}

export function reportItem(turn: Turn, { block, index, childId, child }: ReportItem): void {
  const { open } = block;
  if (!open?.fan?.running.has(index) || open.fan.children[index] !== childId) return;
  const { status, error, reason, step } = child.end as Ended;
  const result: ItemResult = { status, error, reason };
  if (open.fan.mode.type === 'split' || splitOf(child)) result.documents = outputsOf(child);
  else result.output = outputsOf(child)[0];
  if (child.traces && status === 'completed' && step !== undefined) result.stopped = true;
  const stumbles = child.traces ? stumblesOf(child) : [];
  if (stumbles.length > 0) result.stumbles = stumbles;
  turn.emitAt(block, open.id, { type: 'itemEnded', index, ...result });
}
