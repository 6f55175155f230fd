import type { Failure, JobEvent, JobStatus } from '../../core/events.js';
import { lineageOf } from '../../core/fold.js';
import { statusOf } from '../../core/job.js';
import type { JobRecord } from '../../hub/reader.js';
import type { Json, JsonObject } from '../../value/json.js';
import { stringify } from '../../value/stringify.js';
import type { Workflow } from './config/workflows.js';
import { granularityOf } from './granularity.js';
import { errorIn, type Heard, isEarly, messageIn, taskOf } from './messages.js';
import { workflowIn } from './plan/compile.js';

export const statusNames: Record<JobStatus, string> = {
  running: 'INPROGRESS',
  paused: 'INPROGRESS',
  completed: 'COMPLETED',
  dropped: 'COMPLETED',
  failed: 'FAILED',
  cancelled: 'INTERRUPTED',
};

export type Shown = Record<string, Json | undefined>;

/** A message that the job has had. One that is `taken` ended an attempt. */
type Entry = { heard: Heard; at: number; taken: boolean; late: boolean };

const workflows = new WeakMap<object, Workflow | null>();

export function workflowOf({ definition }: JobRecord['version']): Workflow | null {
  if (!workflows.has(definition)) workflows.set(definition, workflowIn(definition));
  return workflows.get(definition) ?? null;
}

/** What a workflow is for, by its tools. */
export function purposeOf(workflow: Workflow | null): 'translation' | 'digitization' | 'other' {
  const tools = workflow?.steps.map(({ tool }) => tool) ?? [];
  if (tools.includes('TRANSLATOR')) return 'translation';
  return tools.some((tool) => tool.startsWith('OCR-')) ? 'digitization' : 'other';
}

export function startedJob(input: JsonObject, startTime: number): Shown {
  const { jobID, workflowCode, metadata } = input;
  const progress = { status: 'STARTED', state: 'INITIATED', taskDetails: [] };
  return { jobID, workflowCode, input, metadata, active: true, startTime, ...progress };
}

/** A job as Anuvaad's clients know it, made from its events. */
export function showJob({ job, events, version }: JobRecord, withHistory = false): Shown {
  const { input, end, labels, created } = job;
  const workflow = workflowOf(version);
  const entries = entriesOf(events);
  const tasks = tasksOf(entries);
  const { metadata = null } = input;
  // A status update may be overtaken, so once the job is complete only its last result counts.
  const counted = tasks.filter(({ taken, late }) => (end?.status === 'completed' ? taken : !late));
  const latest = (key: string) => counted.findLast(({ task }) => (task[key] ?? null) !== null)?.task[key];
  const state = latest('state') ?? 'INITIATED';
  const isSync = workflow?.type === 'SYNC';
  const { source_language_code, target_language_code } = input;
  return {
    ...startedJob(input, created.at),
    jobID: created.externalId ?? job.key,
    ...(isSync && { translation: workflow.translation, source_language_code, target_language_code }),
    status: statusNames[statusOf(job)],
    state,
    active: labels?.active !== 'false',
    endTime: end?.at,
    output: latest('output'),
    error: end?.error && ((!isSync && reportedError(entries, end.error)) || ownError(end.error, end.at)),
    taskDetails: isSync ? [] : tasks.map(({ task }) => ({ ...task, metadata })),
    granularity: granularityOf(job, workflow?.type === 'ASYNC' ? purposeOf(workflow) : undefined),
    history: withHistory ? historyOf(entries, events) : undefined,
  };

  function ownError({ code, message }: Failure, timeStamp: number): JsonObject {
    const general = isSync ? 'SYNC_WFLOW_ERROR' : code.startsWith('broker') ? 'WFLOW_PRODUCER_ERROR' : undefined;
    const named = /^[A-Z_]+$/.test(code) ? code : code === 'deadline' ? 'ORPHAN_JOB' : general;
    const early = isEarly(input) && { httpCode: workflow ? '500' : '400', errorMsg: message, cause: message };
    return {
      ...{ errorID: `${job.key}-${job.generation}`, code: named ?? 'WFLOW_MANAGE_ERROR', message, timeStamp },
      ...{ errorType: 'wf-error', status: 'FAILED', jobID: created.externalId ?? job.key, state, metadata },
      ...early,
    };
  }
}

export const taskIDsOf = ({ events }: JobRecord) => entriesOf(events).flatMap(({ heard }) => taskOf(heard) ?? []);

function reportedError(entries: Entry[], { code }: Failure): JsonObject | undefined {
  const last = code === 'ERROR_FROM_TOOL' ? entries.findLast(({ taken }) => taken) : undefined;
  return last && errorIn(last.heard);
}

/** Each message once, in the order that they came. */
function entriesOf(events: readonly JobEvent[]): Entry[] {
  const entries: Entry[] = [];
  const kept = new Set<string>();
  const hasNotes = events.some(({ type }) => type === 'noted');
  let late = false;
  for (const event of events.some(({ type }) => type === 'rewound') ? lineageOf(events) : events) {
    if (event.type === 'ended' || event.type === 'reopened') late = event.type === 'ended';
    const taken = event.type === 'completed' || event.type === 'attemptFailed';
    const heard = (taken ? event.result : event.type === 'noted' && event.note) as Heard | undefined;
    if (!heard || !messageIn(heard)) continue;
    const text = hasNotes ? stringify(heard) : '';
    if (taken || !kept.has(text)) entries.push({ heard, at: event.at, taken, late });
    kept.add(text);
  }
  return entries;
}

/** A reply and the status updates with its id are one task. What ended the attempt has the last word. */
function tasksOf(entries: Entry[]) {
  const tasks: (Omit<Entry, 'heard' | 'at'> & { task: JsonObject; replied: boolean })[] = [];
  const byId = new Map<string | undefined, (typeof tasks)[number]>();
  for (const { heard, taken, late } of entries) {
    if (heard.error) continue;
    const id = taskOf(heard);
    const message = messageIn(heard);
    const known = byId.get(id);
    const replied = heard.reply !== undefined;
    // A reply that its step did not take only adds to the update that ended the job.
    if (replied && !taken && (!known?.taken || known.replied)) continue;
    if (known && !(replied && known.replied)) {
      known.task = known.taken && !taken ? { ...message, ...known.task } : { ...known.task, ...message };
      known.replied ||= replied;
      if (taken && !known.taken) tasks.push(...tasks.splice(tasks.indexOf(known), 1));
      known.taken ||= taken;
    } else {
      const task = { task: message, taken, late, replied };
      tasks.push(task);
      if (id !== undefined) byId.set(id, task);
    }
  }
  return tasks;
}

/** The job's own changes of status, and all that its workers have said. */
function historyOf(entries: Entry[], events: readonly JobEvent[]): Json[] {
  const first = events.find(({ type }) => type === 'scheduled');
  const changes = events.flatMap((event) => {
    const { type, at } = event;
    if (type === 'ended') return { at, status: statusNames[event.status] };
    if (type === 'created') return { at, status: 'STARTED' };
    return event === first || type === 'reopened' || type === 'rewound' ? { at, status: 'INPROGRESS' } : [];
  });
  const said = entries.map(({ at, heard }) => ({ at, ...heard }));
  const [before, after] = [
    said.filter((_, index) => !entries[index]?.late),
    said.filter((_, index) => entries[index]?.late),
  ];
  const opening = first ? 2 : 1;
  return [...changes.slice(0, opening), ...before, ...changes.slice(opening), ...after].sort(
    (one, other) => one.at - other.at,
  );
}
