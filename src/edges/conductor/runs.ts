import { setTimeout as sleep } from 'node:timers/promises';
import type { Failure } from '../../core/events.js';
import { standsOf } from '../../core/open-steps.js';
import type { Hub } from '../../hub/hub.js';
import { Problem } from '../../hub/problem.js';
import type { JobRecord } from '../../hub/reader.js';
import { objectOf } from './definition/model.js';
import { variablesOf } from './expression/context.js';
import { locateTask } from './ids.js';
import { listTasks } from './listing.js';
import { lookup, outputOfRun, reasonOf } from './lookup.js';
import { workflowStatusOf } from './notices/summaries.js';
import { shownSteps, unitOf } from './plan/unit.js';
import { failedRunStatusOf, labels, startOf } from './run.js';
import { type Listed, listedOf } from './view.js';

export type Tenants = readonly string[] | undefined;
const settleMsMax = 5000;

/** Reads runs and their tasks. */
export class Runs {
  constructor(private readonly hub: Hub) {}

  /** Throws a Problem with 404. The job of a forked task is no run. */
  async read(id: string, tenants?: Tenants, evenArchived = false): Promise<JobRecord> {
    const record = await this.hub.reader.read(id, tenants);
    const hidden = !evenArchived && record?.job.end && record.job.labels?.[labels.archived];
    if (record && record.job.item === undefined && !hidden) return record;
    throw new Problem(404, 'unknown', `No such workflow found by id: ${id}`);
  }

  /** Conductor does some tasks within the call that leads to them, so a reply waits for those, briefly. */
  async settled(id: string, tenants?: Tenants, waitMs = settleMsMax): Promise<JobRecord> {
    const deadline = Date.now() + waitMs;
    for (let pauseMs = 2; ; pauseMs = Math.min(100, pauseMs * 2)) {
      const record = await this.read(id, tenants);
      if (!isBusy(record) || Date.now() >= deadline) return record;
      await sleep(pauseMs);
    }
  }

  tasks(record: JobRecord): Promise<Listed[]> {
    return listTasks(this.hub.reader, record);
  }

  /** Throws a Problem with 404. */
  async task(taskId: string, tenants?: Tenants): Promise<Listed> {
    const { job = '', task } = (await locateTask(this.hub.roster, taskId)) ?? {};
    const record = await this.hub.reader.read(job, tenants);
    const past = record?.tasks.find((each) => each.task.id === task);
    const listed = record && past && listedOf(record, past);
    if (listed) return listed;
    throw new Problem(404, 'unknown', `No such task found by id: ${taskId}`);
  }

  /** What needs none of its tasks, and so no replay. */
  state(record: JobRecord) {
    const { job, version } = record;
    const unit = unitOf(version);
    const { correlationId, status = workflowStatusOf(job), output } = lookup.workflow(record);
    const variables = () => (unit ? variablesOf(unit, job) : {});
    return { workflowId: job.key, correlationId, status, output: () => objectOf(output()), variables };
  }

  /** @param failure Shows a run that is about to end by this as if it had. */
  async view(record: JobRecord, includeTasks = true, failure?: Failure) {
    const { job, events, version } = record;
    const unit = unitOf(version);
    const facts = lookup.workflow(record);
    const state = this.state(record);
    const tasks = (await this.tasks(record)).map(({ view }) => view);
    const failed = tasks.filter(({ status }) => status.startsWith('FAILED'));
    const updateTime = events.at(-1)?.at ?? job.created.at;
    return {
      ...{ workflowId: job.key, workflowName: facts.name, workflowVersion: facts.version },
      status: failure ? failedRunStatusOf(failure) : state.status,
      input: objectOf(facts.input()),
      output: unit && failure ? outputOfRun(unit, job, failure) : state.output(),
      variables: state.variables(),
      tasks: includeTasks ? tasks : [],
      workflowDefinition: unit?.workflow ?? { name: facts.name, version: facts.version, tasks: [] },
      ...{ correlationId: facts.correlationId, taskToDomain: facts.taskToDomain ?? {} },
      ...{ priority: job.created.priority ?? 0, createTime: job.created.at, startTime: job.created.at, updateTime },
      endTime: job.end?.at ?? (failure ? updateTime : 0),
      lastRetriedTime: events.findLast(({ type }) => type === 'reopened' || type === 'unpaused')?.at ?? 0,
      reasonForIncompletion: reasonOf(job, failure),
      failedReferenceTaskNames: [...new Set(failed.map((task) => task.referenceTaskName))],
      failedTaskNames: [...new Set(failed.map((task) => task.taskDefName))],
      parentWorkflowId: facts.parent,
      parentWorkflowTaskId: job.labels?.[labels.parentTask] ?? startOf(unit && job.input).parent?.taskId,
    };
  }
}

function isBusy({ job, version }: JobRecord): boolean {
  if (job.end || job.paused || !unitOf(version)) return false;
  // It has not begun: the engine has it, or it waits for room.
  if (job.eventCount === 1) return job.created.at > Date.now() - 200;
  return standsOf(version.plan, job).some(({ block: { open }, node }) => {
    const type = shownSteps.get(node)?.task.type;
    const running = open?.attempt?.task !== undefined && !open.attempt.away;
    return running && type !== 'HTTP' && type !== 'KAFKA_PUBLISH';
  });
}
