import { documentOf, type Job, outputsOf, splitOf, statusOf, stepOf } from '../core/job.js';
import { taskKey } from '../core/key.js';
import type { TaskTransition } from '../core/transition.js';
import type { Work } from '../engine/action.js';
import { isCredentialName, mask } from '../http/secrets.js';
import { writeInto } from '../value/change.js';
import { Fault } from '../value/fault.js';
import { isObject, type Json } from '../value/json.js';
import { formatPath } from '../value/path.js';
import { fromPlain } from '../value/plain.js';
import { firstThatFit } from './abridge.js';
import type { JobRecord } from './reader.js';

// Jobs and tasks as the API and webhooks show them.

type ShownTask = Pick<TaskTransition<Work>, 'task' | 'node' | 'scope'>;

/** Each copy of a split holds the whole document, so a few megabytes can make more than a text can hold. */
const copiesBytesMax = 32 * 1024 * 1024;

/** Printing a date is slow, and nearly every time that a reply shows falls in the same minute as the one before. */
const lastMinute = { start: Number.NaN, text: '' };

export function timeOf(ms: number | null | undefined): string | undefined {
  if (ms === undefined || ms === null) return undefined;
  const time = Math.trunc(Math.min(ms, 8.64e15));
  const start = Math.floor(time / 60_000) * 60_000;
  if (start !== lastMinute.start) {
    lastMinute.text = new Date(start).toISOString().slice(0, -'00.000Z'.length);
    lastMinute.start = start;
  }
  const digits = String(time - start).padStart(5, '0');
  return `${lastMinute.text}${digits.slice(0, 2)}.${digits.slice(2)}Z`;
}

export function copiesOf(job: Job): Json[] {
  return firstThatFit(outputsOf(job), copiesBytesMax);
}

export function jobView({ job, version, batchId, position, parent }: Omit<JobRecord, 'id' | 'events' | 'tasks'>) {
  const { created, end } = job;
  const split = end && splitOf(job);
  const signals = signalsAwaited(job);
  return {
    id: job.key,
    pipeline: version.definition.name,
    version: version.definition.version ?? undefined,
    tenant: version.tenant,
    status: statusOf(job),
    step: stepOf(job),
    priority: created.priority ?? 0,
    externalId: created.externalId,
    labels: job.labels ?? {},
    batch: batchId,
    position,
    parent,
    index: created.from?.[1],
    generation: job.generation,
    createdAt: timeOf(created.at) as string,
    endedAt: timeOf(end?.at),
    awaiting: signals.length > 0 ? signals : undefined,
    document: documentOf(job),
    /** Where the pipeline has an `output`, or the job is an item of a forEach. */
    output: end?.output,
    documents: split ? copiesOf(job) : undefined,
    error: end?.error ?? null,
    reason: end?.reason,
  };
}

export function taskView(job: string, { task, node }: ShownTask) {
  const { away, call, result, output } = task;
  return {
    id: taskKey(job, task.id),
    job,
    step: task.step,
    kind: node?.kind,
    status: task.status,
    attempt: task.attempt,
    generation: task.generation,
    index: task.index,
    queue: away?.queue,
    worker: away?.worker,
    progress: away?.progress,
    signal: task.signal,
    until: timeOf(task.until),
    scheduledAt: timeOf(task.scheduledAt) as string,
    startedAt: timeOf(task.startedAt),
    endedAt: timeOf(task.endedAt),
    ms: call?.ms,
    cost: call?.cost,
    reused: call?.reused,
    /** The reply as it came, where `pick` made something else of it or rejected it. */
    result: result === output ? undefined : result,
    output,
    writes: task.status === 'completed' ? changesOf(task).map(({ path }) => formatPath(path)) : undefined,
    error: task.error,
  };
}

export type JobView = ReturnType<typeof jobView>;
export type TaskView = ReturnType<typeof taskView>;

export function changesOf({ changes = [], into, output }: ShownTask['task']) {
  return into && output !== undefined ? [...changes, ...writeInto(into, output)] : changes;
}

/** Derived again from the definition, as requests are not stored. Of a batched call, this task's share. */
export function requestOf({ node, scope }: ShownTask): Json | undefined {
  if (node?.kind !== 'action') return undefined;
  const { action, batching } = node.work;
  try {
    const request = action.prepare(batching ? { ...scope, batch: [batching.item(scope)] } : scope);
    return action.describe ? masked(action.describe(request)) : fromPlain(request);
  } catch (error) {
    if (error instanceof Fault) return undefined;
    throw error;
  }
}

/** A service's own credentials are never in a request, but a step may write some, or take them from the document. */
function masked(request: Json): Json {
  if (!isObject(request)) return request;
  const shown = { ...request };
  for (const part of ['headers', 'query']) {
    const pairs = request[part];
    if (!isObject(pairs)) continue;
    shown[part] = Object.fromEntries(
      Object.entries(pairs).map(([name, value]) => [name, isCredentialName(name) ? mask : value]),
    );
  }
  for (const part of ['url', 'path']) {
    const target = request[part];
    if (typeof target !== 'string') continue;
    shown[part] = target
      .replace(/^(\w+:\/\/)[^/?#]*@/, `$1${mask}@`)
      .replace(/([?&])([^?=&]+)=[^&]*/g, (pair, mark, name) =>
        isCredentialName(name) ? `${mark}${name}=${mask}` : pair,
      );
  }
  return shown;
}

function signalsAwaited(job: Job): string[] {
  return job.end ? [] : [...job.blocks.values()].flatMap(({ open }) => (open?.failure ? [] : (open?.signal ?? [])));
}
