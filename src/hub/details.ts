import type { PastTask } from '../core/history.js';
import type { Work } from '../engine/action.js';
import type { Json } from '../value/json.js';
import { abridged, omitted, sizeOf } from './abridge.js';
import type { JobRecord } from './reader.js';
import { jobView, requestOf, taskView, timeOf } from './views.js';

/** Past this, the later tasks of a page show only small values and no request. */
const pageBytesMax = 32 * 1024 * 1024;
const smallBytes = 1024;
const deriveMsMax = 1000;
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
  // Deriving a request evaluates its expressions again, and the engine waits meanwhile.
  const deriveUntil = performance.now() + deriveMsMax;
  const tasks = all
    ?.slice(offset)
    .slice(0, count)
    .map((task) => {
      const full = bytes > pageBytesMax;
      const shown = taskDetails(record, task, !full && performance.now() < deriveUntil);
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
