import { statusOf } from '../job.js';
import { endJob } from '../lifecycle.js';
import type { Turn } from '../turn.js';

/** A person's word on whether a job goes on. */
export type Steer = { type: 'cancel'; reason?: string | undefined } | { type: 'pause' | 'unpause' | 'retry' };

export function steer(turn: Turn, command: Steer): void {
  const status = statusOf(turn.job);
  const at = turn.moment.now;
  const already = { cancel: 'cancelled', pause: 'paused', unpause: undefined, retry: undefined }[command.type];
  if (status === already) turn.refuse('repeat', `the job is ${status} already`);
  else if (command.type === 'cancel' && !turn.job.end) endJob(turn, { status: 'cancelled', reason: command.reason });
  else if (command.type === 'pause' && status === 'running') turn.emit({ type: 'paused', at });
  else if (command.type === 'unpause' && status === 'paused') {
    turn.emit({ type: 'unpaused', at });
    turn.resuming = true;
  } else if (command.type === 'retry' && (status === 'failed' || status === 'cancelled')) {
    turn.emit({ type: 'reopened', at });
    turn.resuming = true;
  } else turn.refuse('conflict', `the job is ${status}`);
}
