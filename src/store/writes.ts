import { stringify } from '../value/stringify.js';
import { runNode } from './database.js';
import type { Commit, JobWrite, Standing } from './journal.js';
import type { Payload } from './payload.js';
import { storable } from './sql.js';

const standingColumns = [
  ...[
    'pipeline_id',
    'status',
    'ended_at',
    'step',
    'error_code',
    'error_message',
    'labels',
    'owner',
    'wake_at',
    'bytes',
  ],
] as const;

/** The statements of a commit, in the order that they run, with the values that each row gives. */
export const writeColumns = {
  newJobs: [
    ...[
      'id',
      'key',
      'batch_id',
      'served_batch_id',
      'position',
      'parent_id',
      'root_id',
      'child',
      'priority',
      'external_id',
      'created_at',
    ],
    ...standingColumns,
  ],
  standings: [...standingColumns, 'id'],
  entries: ['job_id', 'version', 'step', 'body'],
  /** Added to what is there. */
  counts: ['batch_id', 'pipeline_id', 'child', 'status', 'node', 'jobs'],
  unmarked: ['mark', 'created_at', 'root_id', 'job_id'],
  marked: ['mark', 'created_at', 'root_id', 'job_id'],
  withdrawn: ['job_id', 'block'],
  /** In place of what is there. */
  offered: ['job_id', 'block', 'task', 'job_key', 'tenant', 'queue', 'priority', 'created_at', 'state', 'due_at'],
  /** These two may be there already. */
  parts: ['key', 'body'],
  uses: ['holder', 'key'],
  /** In place of what is there. */
  cached: ['digest', 'stored_at', 'expires_at', 'body'],
  sparesUsed: ['id'],
  usageExpired: ['expires_at'],
  usage: ['service', 'at', 'cost', 'expires_at'],
  outbox: ['subscription', 'job_id', 'message_id', 'type', 'created_at', 'body'],
} as const;

export type WriteName = keyof typeof writeColumns;

/** A commit as each statement's values, row after row. */
export type Writes = Record<WriteName, (string | number | null | undefined)[]>;

/** A commit's values in their stored form. */
export interface Encoded {
  jobs: (Payload | undefined)[];
  cached: Payload[];
  parts: Map<string, string>;
}

/** @param refused The new jobs whose names are taken. Their children go with them. */
export function writesOf(
  commit: Commit,
  encoded: Encoded,
  node: number,
  refused: ReadonlyMap<number, unknown>,
): Writes {
  const { at } = commit;
  const writes = noWrites();
  const counts = new Counts(node);
  const dropped = new Set<number>();
  for (const [index, job] of commit.jobs.entries()) {
    if (refused.size > 0 && refused.has(job.placement.rootId)) {
      dropped.add(job.id);
      continue;
    }
    const payload = encoded.jobs[index];
    if (job.standing) writeStanding(writes, job, job.standing, node, counts);
    if (job.listings) writeListings(writes, job);
    if (!payload) continue;
    writes.entries.push(job.id, job.version, job.step, payload.body);
    for (const key of payload.refs) writes.uses.push(`j${job.id}`, key);
  }
  writes.counts = counts.rows();
  for (const [index, { digest, expiresAt }] of commit.cached.entries()) {
    const { body, refs } = encoded.cached[index] as Payload;
    writes.cached.push(digest, at, expiresAt && storedTime(expiresAt), body);
    for (const key of refs) writes.uses.push(`c${digest}`, key);
  }
  const used = refused.size > 0 ? new Set(writes.uses) : undefined;
  for (const [key, body] of encoded.parts) if (used?.has(key) ?? true) writes.parts.push(key, body);
  writes.sparesUsed = commit.sparesUsed;
  if (commit.usage.length > 0) writes.usageExpired.push(at);
  for (const use of commit.usage) writes.usage.push(use.service, use.at, use.cost, storedTime(use.expiresAt));
  for (const { subscription, jobId, messageId, type, body } of commit.outbox) {
    if (!dropped.has(jobId)) writes.outbox.push(subscription, jobId, messageId, type, at, body);
  }
  return writes;
}

function writeStanding(writes: Writes, job: JobWrite, standing: Standing, node: number, counts: Counts): void {
  const { id, before, placement } = job;
  const { key, batchId, position, parentId, rootId, priority, externalId, createdAt } = placement;
  const { pipelineId, status, endedAt, error, labels, held, wakeAt, bytes } = standing;
  const child = parentId === undefined ? 0 : 1;
  const row = before ? writes.standings : writes.newJobs;
  if (!before) {
    const external = externalId === undefined ? null : JSON.stringify(externalId);
    row.push(
      id,
      key,
      batchId,
      node === runNode ? null : batchId,
      position,
      parentId,
      child ? rootId : null,
      child,
      priority,
      external,
      createdAt,
    );
  }
  row.push(
    pipelineId,
    status,
    endedAt,
    held ? null : job.step,
    error && storable(error.code, 100),
    error && storable(error.message),
    labels && stringify(labels),
    held && !child ? node : null,
    node === runNode || wakeAt === undefined ? null : storedTime(wakeAt),
    bytes,
  );
  if (before) row.push(id);
  if (before) counts.add(batchId, before.pipelineId, child, before.status, -1);
  counts.add(batchId, pipelineId, child, status, 1);
}

function writeListings(writes: Writes, { id, placement, listings }: JobWrite): void {
  const { key, tenant, priority, rootId, rootCreatedAt } = placement;
  for (const mark of listings?.unmarked ?? []) writes.unmarked.push(mark, rootCreatedAt, rootId, id);
  for (const mark of listings?.marked ?? []) writes.marked.push(mark, rootCreatedAt, rootId, id);
  for (const block of listings?.withdrawn ?? []) writes.withdrawn.push(id, block);
  for (const { block, task, queue, claimed, dueAt } of listings?.offered ?? []) {
    const state = claimed ? 2 : 0;
    writes.offered.push(id, block, task, key, tenant, queue, priority, rootCreatedAt, state, storedTime(dueAt));
  }
}

/** A commit's changes to the counts, summed. */
export class Counts {
  readonly #cells: { batchId: number; pipelineId: number; child: number; status: string; jobs: number }[] = [];

  constructor(private readonly node: number) {}

  add(batchId: number | null | undefined, pipelineId: number, child: number, status: string, jobs: number): void {
    if (batchId) this.add(undefined, pipelineId, child, status, jobs);
    const batch = batchId ?? 0;
    const cell = this.#cells.find(
      (each) =>
        each.status === status && each.batchId === batch && each.pipelineId === pipelineId && each.child === child,
    );
    if (cell) cell.jobs += jobs;
    else this.#cells.push({ batchId: batch, pipelineId, child, status, jobs });
  }

  rows(): (string | number)[] {
    return this.#cells.flatMap(({ batchId, pipelineId, child, status, jobs }) =>
      jobs === 0 ? [] : [batchId, pipelineId, child, status, this.node, jobs],
    );
  }
}

/** A duration from outside may be of any length, and a value that its column refuses would fail the whole commit. */
function storedTime(ms: number): number {
  return Math.min(Math.ceil(ms), Number.MAX_SAFE_INTEGER);
}

function noWrites(): Writes {
  const writes: Partial<Writes> = {};
  for (const name in writeColumns) writes[name as WriteName] = [];
  return writes as Writes;
}
