import type { JobStatus } from '../core/events.js';
import type { Message } from '../engine/message.js';
import type { JsonObject } from '../value/json.js';
import type { Hub } from './hub.js';
import { Problem, problemOf } from './problem.js';

export const controlActions = ['cancel', 'pause', 'resume', 'retry', 'rerun'] as const;
export type ControlAction = (typeof controlActions)[number];

export interface Control {
  action: ControlAction;
  /** Of a cancel. */
  reason?: string | undefined;
  /** Where a rerun begins. Without one it starts over, with `input` in place of the job's if that is given. */
  step?: string | undefined;
  input?: JsonObject | undefined;
  /** A retry or rerun goes on with the pipeline's newest version. */
  newest?: boolean | undefined;
}

/** `changed` is false where the job had heard it before. */
export interface Told {
  status: JobStatus;
  changed: boolean;
}

/** Cancels, pauses, resumes, retries or reruns one job. Throws a Problem: 404, 409 if its status forbids it, or 503. */
export async function control(hub: Hub, key: string, order: Control, tenants?: readonly string[]): Promise<Told> {
  const { action, reason, step, input, newest } = order;
  if (action === 'cancel') return tellOrThrow(hub, key, { type: action, reason }, tenants);
  if (action === 'pause') return tellOrThrow(hub, key, { type: action }, tenants);
  if (action === 'resume') return tellOrThrow(hub, key, { type: 'unpause' }, tenants);
  if (step !== undefined && input) throw new Problem(400, 'invalid', 'a rerun takes "step" or "input", not both');
  const pipelineId = newest ? await newestVersionFor(hub, key) : undefined;
  const message: Message =
    action === 'retry' ? { type: action, pipelineId } : { type: action, pipelineId, step, input };
  return tellOrThrow(hub, key, message, tenants);
}

/** As `hub.tell`, but any refusal other than of a repeat is thrown as a Problem. */
export async function tellOrThrow(hub: Hub, key: string, message: Message, tenants?: readonly string[]): Promise<Told> {
  const { refusal, status } = await hub.tell(key, message, tenants);
  if (refusal && refusal.code !== 'repeat') throw problemOf(refusal);
  return { status: status as JobStatus, changed: !refusal };
}

async function newestVersionFor({ roster, pipelines }: Hub, key: string): Promise<number | undefined> {
  const found = await roster.find(key);
  if (!found) return undefined;
  const { tenant, name } = (await pipelines.get(found.pipelineId)).definition;
  return (await pipelines.find(tenant, name))?.id;
}
