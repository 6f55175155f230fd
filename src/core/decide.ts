import { type Accept, accept } from './commands/accept.js';
import { type ReportItem, reportItem } from './commands/report-item.js';
import { type Settle, settle } from './commands/settle.js';
import type { Job } from './job.js';
import { advanceJob, endJob } from './lifecycle.js';
import type { Plan } from './plan.js';
import { type Decision, type Moment, Turn } from './turn.js';

export type Command =
  /** Go on: the job is new, a time has come, or there is room. */
  | { type: 'wake' }
  /** Go on after loading. A job that had failed or was cancelled is retried from where it stopped. */
  | { type: 'resume' }
  | { type: 'cancel' }
  | Settle
  | Accept
  | ReportItem;

/**
 * Records what the command brings, then takes the job as far as it can go. No I/O, clock or chance: the same job,
 * command and moment give the same decision. The job is folded forward in place, to spare a copy per step.
 */
export function decide<Work>(plan: Plan<Work>, job: Job, command: Command, moment: Moment): Decision<Work> {
  const turn = new Turn(plan, job, moment);
  const retried = command.type === 'resume' && (job.end?.status === 'failed' || job.end?.status === 'cancelled');
  if (retried) turn.emit({ type: 'reopened', at: moment.now });
  if (!job.end) apply(turn, command);
  return turn as Decision as Decision<Work>;
}

function apply(turn: Turn, command: Command): void {
  switch (command.type) {
    case 'cancel':
      endJob(turn, { status: 'cancelled' });
      return;
    case 'reportItem':
      // The parent goes on after the commit, once for all the children that ended in it.
      reportItem(turn, command);
      turn.wakeAt = turn.moment.now;
      return;
    case 'settle':
      settle(turn, command);
      break;
    case 'accept':
      accept(turn, command);
      break;
    case 'resume':
      turn.resuming = true;
      break;
    case 'wake':
      break;
  }
  advanceJob(turn);
}
