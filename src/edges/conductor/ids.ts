import { idOfKey } from '../../core/key.js';
import type { Roster } from '../../store/roster.js';

// A workflow's id is its job's key. A task's id is that key with the task's own id mixed into its first eight digits,
// so it has the form of a UUID, is as hard to guess, and still ends in the job's number.

const digits = 8;

const headOf = (id: string) => Number.parseInt(id.slice(0, digits), 16);

/** @param task A task's id within its job: `7`, or `s7` for a step that is no action. */
export function taskIdOf(job: string, task: string | number): string {
  const text = String(task);
  const code = text.startsWith('s') ? Number(text.slice(1)) * 2 + 1 : Number(text) * 2;
  return ((headOf(job) ^ code) >>> 0).toString(16).padStart(digits, '0') + job.slice(digits);
}

/** The id within the job, if the task can be this job's. */
export function taskWithin(job: string, taskId: string): string | undefined {
  if (idOfKey(taskId) === undefined || taskId.slice(digits) !== job.slice(digits)) return undefined;
  const code = (headOf(job) ^ headOf(taskId)) >>> 0;
  return code === 0 ? undefined : `${code % 2 === 1 ? 's' : ''}${code >>> 1}`;
}

/** The job's key and the id within it. Whose job it is, and whether it has such a task, is for the caller to find. */
export async function locateTask(roster: Roster, taskId: string): Promise<{ job: string; task: string } | undefined> {
  const id = idOfKey(taskId);
  const job = id === undefined ? undefined : (await roster.locate(id))?.key;
  const task = job && taskWithin(job, taskId);
  return job && task ? { job, task } : undefined;
}

/** A task's reference as it is shown. Within a loop, iterations count from 1. */
export function referenceIn(reference: string, iteration: number): string {
  return iteration > 0 ? `${reference}__${iteration}` : reference;
}
