import { findAwaited, type Reply } from '../core/commands/reply.js';
import type { JobStatus } from '../core/events.js';
import { causeOf } from '../core/finish.js';
import { restoreJob } from '../core/fold.js';
import { statusOf } from '../core/job.js';
import { retryOn, rewindTo } from '../core/rewind.js';
import { scopeOfCall } from '../core/scope.js';
import { openTask } from '../core/transition.js';
import type { QueuedRequest } from './action.js';
import type { Engine } from './engine.js';
import type { HeldJob } from './held-job.js';
import type { Answer, Message, Refused } from './message.js';

export function refused(code: Refused['code'], message: string, status?: JobStatus): Answer {
  return { refusal: { code, message }, status };
}

/** Applies a message to a job in memory, whose family is pinned. */
export function deliver(engine: Engine, held: HeldJob, message: Message): Answer | Promise<Answer> {
  const { type } = message;
  const { program } = held.family.line;
  if (held.parent && held.job.end)
    return refused('to' in message ? 'stale' : 'conflict', 'the job has ended', statusOf(held.job));
  if (held.parent && ['pause', 'unpause', 'retry', 'rerun', 'label'].includes(type)) {
    return refused('conflict', `the job is a child; ask this of job ${held.family.root.job.key}`, statusOf(held.job));
  }
  if (message.type === 'rerun' || (message.type === 'retry' && (message.pipelineId ?? program.id) !== program.id)) {
    return rerun(engine, held, message);
  }
  if (program.broken !== undefined && ('to' in message || ['retry', 'signal', 'pause', 'unpause'].includes(type))) {
    return refused('unavailable', program.broken, statusOf(held.job));
  }
  if ('to' in message) return reply(engine, held, message);
  const { refusal } = engine.driver.apply(held, message) ?? {};
  if ((type === 'pause' || type === 'unpause') && !refusal) {
    for (const member of [...engine.residence.membersOf(held)]) {
      // Its children's tasks leave their queues or return to them, and their calls are held back too.
      member.restate = true;
      engine.committer.add(member);
      if (type === 'pause') engine.driver.apply(member, { type: 'wake' });
    }
  }
  return { refusal, status: statusOf(held.job) };
}

function reply({ driver }: Engine, held: HeldJob, message: Reply): Answer {
  const { job, family } = held;
  const awaited = findAwaited(held.plan, job, message.to);
  if (!awaited) return refused('stale', 'the task is no longer open', statusOf(job));
  const { block, node, attempt } = awaited;
  const { work } = node;
  const scope = message.type === 'claim' || work.cacheMs > 0 ? scopeOfCall(job, block, attempt) : undefined;
  let request: QueuedRequest = { input: null };
  try {
    if (scope && message.type === 'claim') request = work.action.prepare(scope) as QueuedRequest;
  } catch (error) {
    driver.apply(held, { type: 'result', to: message.to, verdict: { type: 'fail', error: causeOf(error) } });
    return refused('stale', 'the task has no input', statusOf(job));
  }
  const queue = attempt.away?.queue;
  const { refusal, events = [] } = driver.apply(held, message) ?? {};
  const [first] = events;
  const status = statusOf(job);
  if (refusal) return { refusal, status };
  if (!scope) return { status, queue };
  if (first?.type === 'completed' && !first.changes) family.line.dispatcher.remember(work, scope, first.result);
  if (message.type !== 'claim') return { status, queue };
  if (!attempt.away?.taken) return refused('stale', 'the task has run out of time', status);
  const { labels, created } = family.root.job;
  const { priority, externalId, trace } = created;
  const { input, about } = request;
  const claim = {
    ...{ job: job.key, pipelineId: family.line.program.id, task: openTask(job, block, attempt), input, about, labels },
    ...{ idempotencyKey: scope.seed, leaseMs: node.awaits?.leaseMs, particulars: { priority, externalId, trace } },
  };
  return { status, claim };
}

async function rerun(engine: Engine, held: HeldJob, message: Message & { type: 'rerun' | 'retry' }): Promise<Answer> {
  const { family } = held;
  const from = family.line.program;
  const line = await engine.findLine(message.pipelineId ?? from.id);
  const { plan, broken } = line.program;
  await engine.committer.committed();
  const { events } = await engine.options.journal.load(held.id);
  const { job } = held;
  const status = statusOf(job);
  const retriable = message.type === 'rerun' || status === 'failed' || status === 'cancelled';
  if (!job.end || !retriable || family.state !== 'resting') return refused('conflict', `the job is ${status}`, status);
  if (events.length !== job.eventCount || family.loading?.size)
    return refused('conflict', 'the job has just been changed', status);
  if (broken !== undefined) return refused('unavailable', broken, status);

  const rewinding = { job, events, from, plan, at: engine.options.clock.now() };
  const rewound = message.type === 'rerun' ? rewindTo(rewinding, message) : retryOn(rewinding);
  if (typeof rewound === 'string') return refused('conflict', rewound, status);
  held.job = restoreJob([...events, rewound]);
  held.plan = plan;
  held.restate = true;
  family.line = line;
  engine.driver.announce(held, rewound);
  engine.driver.apply(held, { type: 'resume' });
  return { status: statusOf(held.job) };
}
