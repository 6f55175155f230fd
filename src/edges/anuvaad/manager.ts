import { randomInt } from 'node:crypto';
import type { Labels } from '../../core/events.js';
import type { Hub, JobRequest } from '../../hub/hub.js';
import type { Version } from '../../hub/pipelines.js';
import type { JobRecord } from '../../hub/reader.js';
import { defaultTenant } from '../../store/journal.js';
import { excerpt } from '../../value/excerpt.js';
import { Fault } from '../../value/fault.js';
import { isObject, type Json, type JsonObject } from '../../value/json.js';
import { toText } from '../../value/stringify.js';
import type { Bound, Workflow } from './config/workflows.js';
import { dialect } from './plan/compile.js';

export const tenants = [defaultTenant];
const letters = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ';
const labelLengthMax = 500;

export type Sender = { userID: string; orgID: string; roles: string; requestID: string; sessionID: string };

export interface Runnable {
  workflow: Workflow;
  version: Version;
}

/** The label by which a job is found from one of its tasks. */
export const taskLabel = (taskID: string) => `task:${taskID.slice(0, labelLengthMax)}`;

/** The configured workflows, and the hub's jobs by Anuvaad's ids. */
export class Manager {
  constructor(
    readonly hub: Hub,
    readonly workflows: Map<string, Bound>,
    private readonly versions: Map<string, Version>,
  ) {}

  /** The workflow that a request names. Throws a Fault with upstream's code. */
  choose(request: Json | undefined, type: Workflow['type']): Runnable {
    if (!isObject(request)) throw new Fault('INPUT_NOT_FOUND', 'the request must be a JSON object');
    const { workflowCode: code } = request;
    if (code === undefined) throw new Fault('WOFKLOWCODE_NOT_FOUND', 'the request needs workflowCode');
    const bound = typeof code === 'string' ? this.workflows.get(code) : undefined;
    if (!bound) throw new Fault('WORKFLOW_NOT_FOUND', `there is no workflow ${excerpt(toText(code))}`);
    if (bound.entry.type !== type) throw new Fault('UNSUPPORTED_WF_CODE', `${code} is not of the ${type} type`);
    if (bound.disabled !== undefined) throw new Fault('WORKFLOW_DISABLED', `${code} is disabled, as ${bound.disabled}`);
    return { workflow: bound.workflow, version: this.versions.get(bound.workflow.code) as Version };
  }

  /** Resolves when the job is on disk. */
  async start(version: Version, useCase: string, request: JsonObject, sender: Sender, more: Omit<JobRequest, 'input'>) {
    const { workflowCode = '', jobName } = request;
    const labels: Labels = { userID: sender.userID, orgID: sender.orgID };
    labels.workflowCode = toText(workflowCode).slice(0, labelLengthMax);
    if (typeof jobName === 'string') labels.jobName = jobName.slice(0, labelLengthMax);
    for (;;) {
      const receivedAt = Date.now();
      const jobID = `${useCase}-${Array.from({ length: 5 }, () => letters[randomInt(letters.length)]).join('')}-${receivedAt}`;
      const input = { ...request, jobID, metadata: { ...sender, receivedAt, module: 'WORKFLOW-MANAGER' } };
      const accepted = await this.hub.submit(version, { ...more, input, particulars: { externalId: jobID, labels } });
      // Five letters can come up twice in a millisecond.
      if (!accepted.repeat || (await this.hub.keyOfExternalId(defaultTenant, jobID)) !== accepted.key)
        return { ...accepted, input };
    }
  }

  /** A job without an external id goes by its key. Another dialect's job is never found, whatever its id. */
  async keyOf(jobID: Json | undefined): Promise<string | undefined> {
    if (typeof jobID !== 'string') return undefined;
    const { hub } = this;
    const key = (await hub.keyOfExternalId(defaultTenant, jobID)) ?? jobID;
    const found = await hub.roster.find(key);
    if (!found) return undefined;
    return (await hub.pipelines.get(found.pipelineId)).definition.dialect === dialect ? key : undefined;
  }

  async find(jobID: Json | undefined): Promise<JobRecord | undefined> {
    const key = await this.keyOf(jobID);
    return key === undefined ? undefined : this.hub.reader.read(key, tenants);
  }

  /** Gives false if it has ended already. */
  async interrupt(key: string): Promise<boolean> {
    return !(await this.hub.tell(key, { type: 'cancel', reason: 'interrupted' }, tenants)).refusal;
  }
}

/** `work` for each item, a hundred at a time, so that lookups and commits are shared and memory is bounded. */
export async function mapInWaves<Item, Result>(items: readonly Item[], work: (item: Item) => Promise<Result>) {
  const results: Result[] = [];
  for (let at = 0; at < items.length; at += 100)
    results.push(...(await Promise.all(items.slice(at, at + 100).map(work))));
  return results;
}
