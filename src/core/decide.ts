import { type Accept, accept } from './commands/accept.js';
import { type Remark, remark } from './commands/remark.js';
import { type Reply, reply } from './commands/reply.js';
import { type ReportItem, reportItem } from './commands/report-item.js';
import { type Settle, settle } from './commands/settle.js';
import { type Steer, steer } from './commands/steer.js';
import { type Job, stepOf } from './job.js';
import { advanceJob, endJob } from './lifecycle.js';
import { attachItems } from './nodes/fan.js';
import { standsOf } from './open-steps.js';
import type { Plan } from './plan.js';
import { type Decision, type Moment, Turn } from './turn.js';

export type Command =
  /** Go on: the job is new, a time has come, or there is room. */
  | { type: 'wake' }
  /** Go on after loading. A job that had failed or was cancelled is retried from where it stopped. */
  | { type: 'resume' }
  | { type: 'passSignal'; name: string }
  | Settle
  | Accept
  | ReportItem
  | Reply
  | Remark
  | Steer;

/**
 * Records what the command brings, then takes the job as far as it can go. No I/O, clock or chance: the same job,
 * command and moment give the same decision. The job is folded forward in place, to spare a copy per step.
 */
export function decide<Work>(plan: Plan<Work>, job: Job, command: Command, moment: Moment): Decision<Work> {
  const turn = new Turn(plan, job, moment);
  try {
    record(turn, command);
    if (!job.end) goOn(turn, command);
  } catch (error) {
    if (!moment.excuse) throw error;
    // The events so far have been folded, so the job is whole.
    const failure = { step: stepOf(job) ?? plan.steps[job.root.done]?.id, ...moment.excuse(error) };
    if (!job.end) endJob(turn, { status: 'failed', error: failure });
  }
  return turn as Decision as Decision<Work>;
}

function record(turn: Turn, command: Command): void {
  const { end } = turn.job;
  switch (command.type) {
    case 'wake':
      break;
    case 'settle':
      if (!end) settle(turn, command);
      break;
    case 'accept':
      if (!end) accept(turn, command);
      break;
    case 'reportItem':
      if (!end) reportItem(turn, command);
      break;
    case 'resume':
      if (end) steer(turn, { type: 'retry' });
      turn.resuming = true;
      break;
    case 'passSignal':
      turn.emit({ type: 'signalPassed', at: turn.moment.now, name: command.name });
      break;
    case 'cancel':
    case 'pause':
    case 'unpause':
    case 'retry':
      steer(turn, command);
      break;
    case 'label':
    case 'note':
    case 'signal':
      remark(turn, command);
      break;
    default:
      reply(turn, command);
  }
}

function goOn(turn: Turn, command: Command): void {
  if (turn.job.paused || turn.moment.halted) {
    // Its children must be in memory all the same, to take their results.
    for (const { block, node } of turn.resuming ? standsOf(turn.plan, turn.job) : []) {
      if (node.kind === 'fan' && block.open?.fan) attachItems(turn, block, node, block.open.fan);
    }
  }
  // A parent goes on after the commit, once for all the children that ended in it.
  else if (command.type === 'reportItem') turn.wakeAt = turn.moment.now;
  else if (turn.job.begun || !turn.moment.crowded) advanceJob(turn);
}
