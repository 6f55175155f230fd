import type { Json } from '../../value/json.js';
import type { Block } from '../job.js';
import type { Turn } from '../turn.js';

/** The service took the work and gave a handle to ask after it. */
export interface Accept {
  type: 'accept';
  block: Block;
  task: number;
  handle: Json;
  address: string | undefined;
}

export function accept(turn: Turn, { block, task, handle, address }: Accept): void {
  const { open } = block;
  if (open?.attempt?.task !== task || open.attempt.accepted) return;
  turn.emitAt(block, open.id, { type: 'accepted', task, handle, address });
}
