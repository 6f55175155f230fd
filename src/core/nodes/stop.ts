import type { Block } from '../job.js';
import type { StopNode } from '../plan.js';
import type { Progress, Turn } from '../turn.js';

export function advanceStop(turn: Turn, block: Block, node: StopNode): Progress {
  const reason = node.reason?.(turn.scope(block));
  if (node.status !== 'failed') return { type: 'stopped', step: node.id, status: node.status, block, reason };
  return { type: 'failed', error: { step: node.id, code: 'stop', message: reason ?? 'stopped as failed' } };
}
