import type { Hub } from '../../hub/hub.js';
import type { Environment } from '../../pipeline/services.js';
import { plainService, type Service } from '../../services/service.js';
import { parse } from '../../value/parse.js';
import { stringify } from '../../value/stringify.js';
import { asJson } from './definition/model.js';
import { Family } from './family.js';
import { limitsOf, Metadata } from './metadata.js';
import type { Destinations } from './plan/destinations.js';
import type { Host, StartRequest } from './plan/unit.js';
import { Polls } from './polls.js';
import { Runs } from './runs.js';
import { Starter } from './starter.js';
import { unsuccessfulStatuses } from './view.js';

const callsAtOnce = 256;

/** The parts of the edge, which its routes and its plans share. */
export class Conductor {
  readonly metadata: Metadata;
  readonly starter: Starter;
  readonly polls: Polls;
  readonly runs: Runs;
  readonly family: Family;
  readonly #services = new Map<string, Service>();

  /** @param env The variables that definitions may read. */
  constructor(
    readonly hub: Hub,
    readonly env: Environment,
    private readonly destinations: Destinations,
  ) {
    this.metadata = new Metadata(hub);
    this.starter = new Starter(hub, this.metadata);
    this.polls = new Polls(hub);
    this.runs = new Runs(hub);
    this.family = new Family(hub, this.starter);
  }

  hostFor(tenant: string): Host {
    const { env, destinations, metadata, starter, polls, family } = this;
    return {
      ...{ env, destinations },
      service: (name, def) => {
        const { concurrency = callsAtOnce, rate } = limitsOf(def) ?? {};
        const key = JSON.stringify([tenant, name, concurrency, rate]);
        const rates = rate ? [{ ...rate, of: 'calls' as const }] : [];
        const service = this.#services.get(key) ?? { ...plainService(`${tenant}/${name}`, concurrency), rates };
        this.#services.set(key, service);
        return service;
      },
      queueOf: (name, taskToDomain) => polls.queueOf(tenant, name, taskToDomain),
      referredBy: (tasks) => metadata.referredBy(tenant, tasks),
      start: (request) => starter.start(tenant, request),
      startChild: (task, request, retries) => family.startChild(tenant, task, request, retries),
      startAfterFailure: (job, request) => this.#startAfterFailure(tenant, job, request),
      showProgress: (task, output) => family.showProgress(task, output),
    };
  }

  async #startAfterFailure(tenant: string, job: string, request: Omit<StartRequest, 'input'>): Promise<string> {
    const record = await this.runs.read(job);
    const failed = await this.runs.view(record, true, record.job.recovery?.error);
    const culprit = failed.tasks.findLast(
      ({ status, retried }) => !retried && status !== 'CANCELED' && unsuccessfulStatuses.includes(status),
    );
    const input = asJson({
      ...failed.input,
      ...{ workflowId: job, reason: failed.reasonForIncompletion ?? null, failureStatus: failed.status },
      ...(culprit && { failureTaskId: culprit.taskId }),
      failedWorkflow: parse(stringify(failed)),
    });
    return this.starter.start(tenant, { ...request, input });
  }
}
