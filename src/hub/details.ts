import type { PastTask } from '../core/history.js';
import type { Work } from '../engine/action.js';
import { Fault } from '../value/fault.js';
import { isObject, type Json } from '../value/json.js';
import { measure } from '../value/measure.js';
import type { JobRecord } from './reader.js';
import { jobView, requestOf, taskView, timeOf } from './views.js';

const omitted = { $omitted: true };
/** Past this, the later tasks of a page show only small values and no request. */
const pageBytesMax = 32 * 1024 * 1024;
const smallBytes = 1024;
const abridgedMembersMax = 200;
const notesMax = 1000;

export interface Page {
  /** How many tasks, and from which. A negative offset counts from the end. */
  tasks: number;
  offset: number;
  /** A larger value is left out. */
  valueSize?: number | undefined;
}

/** A job with a page of its tasks, and their requests. */
export function jobDetails(record: JobRecord, { tasks: count, offset, valueSize }: Page) {
  const view = jobView(record);
  const all = count > 0 ? record.tasks : undefined;
  const cut = (value: Json | undefined) => abridged(value, valueSize);
  let bytes = 0;
  const tasks = all
    ?.slice(offset)
    .slice(0, count)
    .map((task) => {
      const full = bytes > pageBytesMax;
      const shown = taskDetails(record, task, !full);
      const { request, result, output, progress } = shown;
      if (!full) for (const value of [request, result, output]) bytes += sizeOf(value ?? null, pageBytesMax);
      const own = (value: Json | undefined) =>
        full ? abridged(value, Math.min(smallBytes, valueSize ?? smallBytes)) : cut(value);
      return { ...shown, request: own(request), result: own(result), output: own(output), progress: own(progress) };
    });
  const notes = record.events.filter((event) => event.type === 'noted').slice(-notesMax);
  return {
    ...view,
    ...{ document: cut(view.document), output: cut(view.output), documents: view.documents?.map(cut) },
    notes: notes.map(({ at, note }) => ({ at: timeOf(at), note: cut(note) })),
    taskCount: all?.length,
    tasks: tasks ?? [],
  };
}

export function taskDetails({ job }: JobRecord, past: PastTask<Work>, withRequest = true) {
  const asks = past.node?.kind === 'action' && past.task.status !== 'skipped';
  const request = asks ? (withRequest ? requestOf(past) : omitted) : undefined;
  return { ...taskView(job.key, past), superseded: past.current ? undefined : true, request };
}

/** Of a large object, the members that are small stay. */
export function abridged(value: Json | undefined, bytesMax: number | undefined): Json | undefined {
  if (value === undefined || bytesMax === undefined || sizeOf(value, bytesMax) <= bytesMax) return value;
  const members = isObject(value) ? Object.entries(value) : [];
  if (members.length === 0 || members.length > abridgedMembersMax) return omitted;
  return Object.fromEntries(members.map(([key, each]) => [key, sizeOf(each, bytesMax) <= bytesMax ? each : omitted]));
}

function sizeOf(value: Json, bytesMax: number): number {
  try {
    return measure(value, bytesMax);
  } catch (error) {
    if (error instanceof Fault) return Number.POSITIVE_INFINITY;
    throw error;
  }
}
