import type { Json } from '../../value/json.js';
import type { Block } from '../job.js';
import { handOver } from '../nodes/action.js';
import type { ActionNode } from '../plan.js';
import type { Turn } from '../turn.js';

/** The service took the work. It gave a handle to ask after it, or will send the result. */
export interface Accept {
  type: 'accept';
  block: Block;
  node: ActionNode;
  task: number;
  handle: Json;
  address: string | undefined;
}

export function accept(turn: Turn, { block, node, task, handle, address }: Accept): void {
  const { open } = block;
  if (open?.attempt?.task !== task || open.attempt.accepted || open.attempt.away) return;
  if (node.awaits) handOver(turn, block, node);
  else turn.emitAt(block, open.id, { type: 'accepted', task, handle, address });
}
