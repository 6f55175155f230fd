import type { Trace } from '../value/scope.js';
import type { StepEvent } from './events.js';
import type { Block, Job } from './job.js';

/** The part of `fold` that follows the steps whose input is on record. Call it before the event closes its step. */
export function foldTrace(job: Job, block: Block, event: StepEvent): void {
  const earlier = job.traces?.get(event.step);
  if (event.type === 'given') {
    const again = earlier?.state === 'failed' || earlier?.state === 'abandoned' ? earlier : undefined;
    block.given = event.input;
    job.traces ??= new Map();
    // So that they stay in the order begun.
    job.traces.delete(event.step);
    job.traces.set(event.step, {
      task: `s${job.eventCount + 1}`,
      ordinal: job.eventCount,
      state: 'open',
      input: event.input,
      index: block.index,
      retries: again ? again.retries + 1 : 0,
      firstAt: block.open?.startedAt ?? event.at,
      scheduledAt: event.at,
      claims: 0,
    });
  } else if (earlier) follow(earlier, block, event);
}

function follow(trace: Trace, block: Block, event: StepEvent): void {
  switch (event.type) {
    case 'scheduled':
      trace.task = `${event.task}`;
      break;
    case 'handedOver':
    case 'released':
      trace.dueAt = event.type === 'released' || event.queue !== undefined ? (event.until ?? event.at) : undefined;
      if (event.type === 'released') trace.output = event.progress ?? trace.output;
      break;
    case 'claimed':
      trace.dueAt = undefined;
      trace.startedAt ??= event.at;
      trace.worker = event.worker;
      trace.claims++;
      break;
    case 'progressed':
      trace.output = event.progress ?? trace.output;
      break;
    case 'turned':
      if (trace.turns) trace.turns.push(block.open?.blocks[0]?.last ?? null);
      else trace.turns = [];
      break;
    case 'completed':
      trace.state = event.type;
      trace.endedAt = event.at;
      trace.output = event.output === undefined ? event.result : event.output;
      trace.error = undefined;
      break;
    case 'attemptFailed':
    case 'failed':
    case 'tolerated':
      trace.state = event.type === 'tolerated' ? event.type : 'failed';
      trace.endedAt = event.at;
      trace.error = event.error;
      if (event.type === 'attemptFailed') trace.output = event.result ?? trace.output;
      break;
    case 'abandoned':
      trace.state = event.type;
      trace.endedAt = event.at;
  }
}
