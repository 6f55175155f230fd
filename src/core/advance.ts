import { formatDuration } from '../value/duration.js';
import type { Failure } from './events.js';
import { abandon, causeOf, fail, finish, give } from './finish.js';
import type { Block } from './job.js';
import { advanceAction } from './nodes/action.js';
import { advanceFan } from './nodes/fan.js';
import { advanceLoop } from './nodes/loop.js';
import { advanceParallel } from './nodes/parallel.js';
import { advanceStop } from './nodes/stop.js';
import { advanceSwitch } from './nodes/switch.js';
import { advanceWait } from './nodes/wait.js';
import type { Node } from './plan.js';
import { done, type Progress, type Turn } from './turn.js';

/** Takes a block as far as it can go now. Asking again with nothing new changes nothing. */
export function advanceBlock(turn: Turn, block: Block, steps: Node[]): Progress {
  for (let node = steps[block.done]; node; node = steps[block.done]) {
    const progress = advanceStep(turn, block, node);
    if (progress.type !== 'done') return progress;
  }
  return done;
}

function advanceStep(turn: Turn, block: Block, node: Node): Progress {
  if (block.open?.failure) return { type: 'failed', error: block.open.failure };
  let error: Failure;
  try {
    if (!block.open && node.when && !node.when(turn.scope(block))) {
      turn.emitAt(block, node.id, { type: 'skipped' });
      return done;
    }
    if (node.given && !block.open && node.kind !== 'action') give(turn, block, node, `s${turn.job.eventCount + 1}`);
    if (turn.overdue(block.open?.startedAt ?? turn.moment.now, node.timeoutMs)) {
      abandon(turn, block);
      const message = `the step took longer than its timeout of ${formatDuration(node.timeoutMs ?? 0)}`;
      error = { step: node.id, code: 'timeout', message };
    } else {
      const progress = advanceNode(turn, block, node);
      // An action has put its own failure on record.
      if (progress.type !== 'failed' || node.kind === 'action') return progress;
      error = progress.error;
    }
  } catch (thrown) {
    error = { step: node.id, ...causeOf(thrown) };
  }
  return fail(turn, block, node, error);
}

function advanceNode(turn: Turn, block: Block, node: Node): Progress {
  switch (node.kind) {
    case 'action':
      return advanceAction(turn, block, node);
    case 'set':
      return finish(turn, block, node, node.value(turn.scope(block)));
    case 'wait':
      return advanceWait(turn, block, node);
    case 'stop':
      return advanceStop(turn, block, node);
    case 'fan':
      return advanceFan(turn, block, node);
    case 'switch':
      return advanceSwitch(turn, block, node, advanceBlock);
    case 'parallel':
      return advanceParallel(turn, block, node, advanceBlock);
    case 'loop':
      return advanceLoop(turn, block, node, advanceBlock);
  }
}
