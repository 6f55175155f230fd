import { decide } from '../../src/core/decide.js';
import { createJob, ownOrigin, restoreJob } from '../../src/core/fold.js';

export const planOf = (steps, more = {}) => ({ name: 'p', steps, yields: 'document', documentBytesMax: 1e6, ...more });
export const action = (id, more = {}) => ({
  kind: 'action',
  id,
  retry: { attempts: 3, delayMs: 100, maxDelayMs: 150 },
  ...more,
});
export const parallel = (id, ...lists) => ({
  kind: 'parallel',
  id,
  branches: lists.map((steps, at) => ({ name: `b${at}`, steps })),
});
export const forEach = (id, items, more = {}) => ({
  ...{ kind: 'fan', id, mode: { type: 'forEach' }, items: () => items, body: planOf([]) },
  ...{ concurrency: 100, onItemError: 'fail', ...more },
});

/** One job under `decide`, with no engine. */
export class Driver {
  moment = { now: 0, jitter: 0, runningSince: 0, listeningSince: 0, nextJobId: 2, room: 100 };
  events = [{ type: 'created', at: 0, key: 'job', pipeline: 'p', input: {} }];
  job = createJob(this.events[0], ownOrigin({}));

  constructor(plan) {
    this.plan = plan;
  }

  apply(command, now = this.moment.now) {
    this.moment.now = now;
    const decision = decide(this.plan, this.job, command, this.moment);
    this.events.push(...decision.events);
    this.moment.nextJobId += decision.effects.filter(({ type }) => type === 'spawn').length;
    return decision;
  }

  wake(now = undefined) {
    return this.apply({ type: 'wake' }, now);
  }

  settle(send, verdict) {
    return this.apply({ ...send, type: 'settle', verdict, call: {} });
  }

  restart(now) {
    this.job = restoreJob(this.events);
    this.moment.runningSince = now;
    return this.apply({ type: 'resume' }, now);
  }
}
