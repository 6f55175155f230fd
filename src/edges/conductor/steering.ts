import { setTimeout as sleep } from 'node:timers/promises';
import { tellOrThrow } from '../../hub/control.js';
import { Problem } from '../../hub/problem.js';
import type { JobRecord } from '../../hub/reader.js';
import { Retention } from '../../store/retention.js';
import type { JsonObject } from '../../value/json.js';
import { variablesOf } from './expression/context.js';
import { wentOnAfter } from './family.js';
import type { Conductor } from './host.js';
import { lookup } from './lookup.js';
import { shownSteps, unitOf } from './plan/unit.js';
import { inputOfStart, labels, startOf } from './run.js';
import { type Listed, unsuccessfulStatuses } from './view.js';

export interface RerunRequest {
  reRunFromTaskId?: string | undefined;
  taskInput?: JsonObject | undefined;
  workflowInput?: JsonObject | undefined;
  correlationId?: string | undefined;
}

const conflict = (message: string) => new Problem(409, 'conflict', message);
const isUnsuccessful = ({ view }: Listed) => !view.retried && unsuccessfulStatuses.includes(view.status);
const given = (input: JsonObject | undefined) => (input && Object.keys(input).length > 0 ? input : undefined);

/** Conductor's operations on a run, as the engine's messages. Each throws a Problem with Conductor's status. */
export class Steering {
  constructor(private readonly conductor: Conductor) {}

  async terminate({ job }: JobRecord, reason: string | undefined): Promise<void> {
    const { hub } = this.conductor;
    const { refusal, status } = await hub.tell(job.key, { type: 'cancel', reason });
    if (!refusal || status === 'cancelled') return;
    if (status !== 'failed') throw conflict(`Cannot terminate a COMPLETED workflow: ${job.key}`);
    await tellOrThrow(hub, job.key, {
      type: 'label',
      labels: { [labels.terminated]: `${job.generation} ${reason ?? ''}` },
    });
  }

  async remove(record: JobRecord, archive: boolean): Promise<void> {
    const { hub } = this.conductor;
    if (!record.job.end) await hub.tell(record.job.key, { type: 'cancel', reason: 'removed' });
    if (archive) {
      await tellOrThrow(hub, record.job.key, { type: 'label', labels: { [labels.archived]: 'true' } });
      return;
    }
    // It may be in memory for a moment yet.
    for (let tries = 0; !(await new Retention(hub.database).dropJob(record.id)); tries++) {
      if (!(await hub.roster.locate(record.id))) return;
      if (tries === 20) throw conflict('the workflow is running again');
      await sleep(50);
    }
  }

  async retry(record: JobRecord, withinChildren: boolean): Promise<void> {
    if (!record.job.end)
      throw new Problem(404, 'running', `Workflow is still running. status=${lookup.workflow(record).status}`);
    if (!(await this.#retry(record, withinChildren)))
      throw conflict(
        'There are no retryable tasks found! Use restart if you want to attempt entire workflow execution again.',
      );
    await this.#reviveParent(record);
  }

  async restart(record: JobRecord, useLatest: boolean): Promise<void> {
    const { job, version } = record;
    const unit = unitOf(version);
    if (!job.end) throw conflict(`Workflow: ${job.key} is not in terminal state, unable to restart.`);
    if (job.end.status === 'completed' && unit?.workflow.restartable === false)
      throw new Problem(404, 'restartable', `Workflow: ${job.key} is non-restartable`);
    const { hub, runs, starter } = this.conductor;
    const latest = useLatest && unit ? await starter.versionOf(version.tenant, unit.workflow.name) : undefined;
    const input =
      unit &&
      inputOfStart({
        ...startOf(job.input),
        override: undefined,
        variables: { ...(latest && unitOf(latest)?.workflow.variables), ...variablesOf(unit, job) },
      });
    await tellOrThrow(hub, job.key, { type: 'rerun', pipelineId: latest?.id, input });
    await runs.settled(job.key);
    await this.#reviveParent(record);
  }

  async rerun(top: JobRecord, request: RerunRequest): Promise<void> {
    const { hub, runs } = this.conductor;
    if (!top.job.end) throw conflict(`Workflow: ${top.job.key} is not in terminal state, unable to rerun.`);
    const { record, target } = await this.#findTarget(top, request.reRunFromTaskId);
    const { job } = record;
    const [taskInput, workflowInput] = [given(request.taskInput), given(request.workflowInput)];
    const forked = target && target.record.job !== job && target.record.job.item !== undefined;
    const inFork = forked || Boolean(target?.past.node && shownSteps.get(target.past.node)?.unit.joins.length);
    // Going back in time would undo what the other branches have done since.
    if (inFork && target && isUnsuccessful(target) && !taskInput && !workflowInput) await this.#retry(record, false);
    else if (forked) throw conflict('a task of a dynamic fork can be rerun only if it failed, and with no new input');
    else {
      const before = startOf(job.input);
      const { correlationId = before.correlationId } = request;
      const { step = '', index, id: task } = target?.past.task ?? {};
      const override = task && taskInput ? { step, index, input: taskInput } : undefined;
      const start = inputOfStart({ ...before, input: workflowInput ?? before.input, correlationId, override });
      await tellOrThrow(hub, job.key, { type: 'rerun', task, input: unitOf(record.version) ? start : workflowInput });
      if (correlationId !== before.correlationId)
        await hub.tell(job.key, { type: 'label', labels: { [labels.correlationId]: correlationId ?? null } });
      await runs.settled(job.key);
    }
    await this.#reviveParent(record);
  }

  async #findTarget(top: JobRecord, taskId: string | undefined): Promise<{ record: JobRecord; target?: Listed }> {
    if (!taskId) return { record: top };
    const { runs } = this.conductor;
    const unknown = new Problem(400, 'invalid', `Task ${taskId} not found in workflow ${top.job.key}`);
    const { view } = await runs.task(taskId, [top.version.tenant]).catch((error) => {
      throw error instanceof Problem && error.status === 404 ? unknown : error;
    });
    const record = await runs.read(view.workflowInstanceId);
    let above: string | undefined = record.job.key;
    while (above !== undefined && above !== top.job.key)
      above = lookup.workflow(await runs.read(above, [top.version.tenant])).parent;
    const target = (await runs.tasks(record)).find((each) => each.view.taskId === taskId);
    if (above === undefined || !target) throw unknown;
    return { record, target };
  }

  /** Gives whether there was anything to retry. */
  async #retry(record: JobRecord, withinChildren: boolean): Promise<boolean> {
    const { hub, runs } = this.conductor;
    const { end, key } = record.job;
    const unsuccessful = (await runs.tasks(record)).filter(isUnsuccessful);
    const stopped = end?.error?.code.startsWith('stop');
    if (end?.status === 'completed' || stopped || (unsuccessful.length === 0 && end?.status === 'cancelled'))
      return false;
    if (withinChildren) for (const each of unsuccessful) await this.#retryChild(each);
    await tellOrThrow(hub, key, { type: 'retry' });
    await runs.settled(key);
    return true;
  }

  async #retryChild({ record, view }: Listed): Promise<void> {
    const { hub, runs } = this.conductor;
    const child = await hub.reader.read(view.subWorkflowId ?? '', [record.version.tenant]);
    if (!child || wentOnAfter(child, view.endTime)) return;
    // Word that its parent gave it up may still be on its way.
    if (!child.job.end) await hub.tell(child.job.key, { type: 'cancel' });
    await this.#retry(await runs.read(child.job.key), true);
  }

  /** A parent that failed for want of this child is retried, and takes the child up again. */
  async #reviveParent({ job, version }: JobRecord): Promise<void> {
    const { hub, runs } = this.conductor;
    const parent = await hub.reader.read(job.labels?.[labels.parent] ?? '', [version.tenant]);
    if (!parent?.job.end || parent.job.labels?.[labels.archived] || !job.labels?.[labels.parentTask]) return;
    const awaited = (await runs.tasks(parent)).some(
      (each) => each.view.subWorkflowId === job.key && isUnsuccessful(each),
    );
    if (awaited && (await this.#retry(parent, true))) await this.#reviveParent(parent);
  }
}
