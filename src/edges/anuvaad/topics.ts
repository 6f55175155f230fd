import { hash } from 'node:crypto';
import { type Incoming, jsonOf } from '../../brokers/message.js';
import { overflowLabel } from '../../core/commands/remark.js';
import { unfinishedStatuses } from '../../core/events.js';
import type { Message } from '../../engine/message.js';
import type { Version } from '../../hub/pipelines.js';
import { allJobs, type Criteria, searchJobs } from '../../hub/search.js';
import type { Routed } from '../../server/brokers/listener.js';
import { excerpt } from '../../value/excerpt.js';
import { Fault } from '../../value/fault.js';
import { describeType, isObject, type Json, type JsonObject } from '../../value/json.js';
import { getPath } from '../../value/path.js';
import { toText } from '../../value/stringify.js';
import { type Manager, mapInWaves, type Runnable, taskLabel, tenants } from './manager.js';
import { errorIn, filesOfPair, type Heard, isFailure, isFinal, messageIn, taskOf } from './messages.js';
import { dialect } from './plan/compile.js';
import { taskIDsOf } from './record.js';
import { validateEarlyRequest } from './validate.js';

export function objectOf(incoming: Incoming): JsonObject {
  const message = jsonOf(incoming);
  if (isObject(message)) return message;
  throw new Fault('unreadable', `a message is a JSON object, not ${describeType(message)}`);
}

/** Makes a job of a record on the early contract's topic: one that runs, or one that tells why it cannot. */
export async function initiate(manager: Manager, rejections: Version, incoming: Incoming): Promise<Routed> {
  const sent = objectOf(incoming);
  const request = { files: filesOfPair(sent.input), ...sent };
  const userID = toText(getPath(sent, ['userDetails', 'id']) ?? '');
  const sender = { userID, orgID: '', roles: '', requestID: incoming.source, sessionID: '' };
  const more = { bytes: incoming.value.length, idempotencyKey: incoming.identity?.() };
  let chosen: Runnable;
  try {
    chosen = manager.choose(request, 'ASYNC');
    validateEarlyRequest(chosen.workflow, request);
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    const { code, message } = error;
    const { key } = await manager.start(
      rejections,
      'REJECTED',
      { ...sent, rejection: { code, message } },
      sender,
      more,
    );
    return { stray: message, job: key };
  }
  await manager.start(chosen.version, chosen.workflow.useCase, request, sender, more);
  return undefined;
}

/** Stops the jobs that a record names. What it could not stop makes it a stray. */
export async function interrupt(manager: Manager, message: JsonObject): Promise<Routed> {
  const [jobIDs, taskIDs] = [message.jobIDs ?? [], message.taskIDs ?? []];
  if (!Array.isArray(jobIDs) || !Array.isArray(taskIDs) || jobIDs.length + taskIDs.length === 0)
    return { stray: 'an interrupt needs a list of jobIDs or of taskIDs' };
  // All owners are found first, as stopping one would hide that a task has two.
  const unlabelled = taskIDs.length > 0 ? await unlabelledOwners(manager) : undefined;
  const byTask = await mapInWaves([...new Set(taskIDs)], async (taskID) => {
    const label = taskLabel(toText(taskID));
    const labelled = await searchJobs(manager.hub, unfinishedWith(label), { limit: 1 });
    const others = unlabelled?.get(label) ?? [];
    const total = labelled.total + others.length;
    if (total === 1) return { key: labelled.jobs[0]?.id ?? others[0] };
    return {
      trouble: `task ${shown(taskID)} ${total ? `is ambiguous: ${total} jobs own it` : 'is in no unfinished job'}`,
    };
  });
  const byJob = await mapInWaves([...new Set(jobIDs)], async (jobID) => {
    const { job } = (await manager.find(jobID)) ?? {};
    if (job && !job.end) return { key: job.key };
    return { trouble: job ? `job ${shown(jobID)} has ended` : `there is no job ${shown(jobID)}` };
  });
  const found: { key?: string | undefined; trouble?: string }[] = [...byTask, ...byJob];
  await mapInWaves([...new Set(found.flatMap(({ key }) => key ?? []))], (key) => manager.interrupt(key));
  const troubles = found.flatMap(({ trouble }) => trouble ?? []);
  return troubles.length > 0 ? { stray: troubles.join('; ') } : undefined;
}

function unfinishedWith(label: string): Criteria {
  return { tenants, dialect, labels: [{ name: label, values: [''] }], statuses: unfinishedStatuses };
}

/** By a task's label, the unfinished jobs that own it and had no room for that label. */
async function unlabelledOwners({ hub }: Manager): Promise<Map<string, string[]>> {
  const owners = new Map<string, string[]>();
  for await (const rows of allJobs(hub, unfinishedWith(overflowLabel), 100)) {
    for (const record of await Promise.all(rows.map(({ key }) => hub.reader.read(key, tenants)))) {
      if (!record) continue;
      const { key, labels = {} } = record.job;
      for (const label of new Set(taskIDsOf(record).map(taskLabel)))
        if (labels[label] === undefined) owners.set(label, [...(owners.get(label) ?? []), key]);
    }
  }
  return owners;
}

/** A message on a tool's output topic. One worker puts its bare error object there. */
export function heardOn(topic: string, message: JsonObject): Heard {
  const isError = message.errorID !== undefined && message.output === undefined && message.error === undefined;
  return isError ? { error: message, topic } : { reply: message, topic };
}

/** Sends a worker's message to its job, whose open step decides what it means. */
export async function routeHeard(manager: Manager, heard: Heard, incoming: Incoming): Promise<Routed> {
  const said = messageIn(heard);
  const jobID = said.jobID ?? errorIn(heard)?.jobID;
  const job = await manager.keyOf(jobID);
  if (job === undefined) return { stray: jobID === undefined ? 'it has no jobID' : `there is no job ${shown(jobID)}` };
  const task = taskOf(heard);
  const labels = task === undefined ? undefined : { [taskLabel(task)]: '' };
  const failed = heard.error !== undefined || isFailure(said);
  // The last worker's reply may come after the update with which it has ended the job.
  const isKept = heard.update !== undefined || said.state === 'PROCESSED';
  if (!failed && !isKept) return { job, message: { type: 'reply', to: {}, body: heard, annotation: { labels } } };

  const id = hash('sha1', `${incoming.channel} ${incoming.value}`, 'base64url');
  // One failure may be told on several topics, and must use up one attempt.
  const failure = failed ? errorIn(heard)?.errorID || (task && taskLabel(task)) : undefined;
  const annotation = { note: heard, labels, id: failure ? hash('sha1', toText(failure), 'base64url') : id };
  const messages: Message[] = [];
  if (failed || heard.reply || isFinal(heard)) messages.push({ type: 'reply', to: {}, body: heard, annotation });
  if (heard.update || !failed) messages.push({ type: 'note', note: heard, labels, id });
  return { candidates: messages.map((message) => ({ job, message })) };
}

const shown = (id: Json) => excerpt(toText(id));
