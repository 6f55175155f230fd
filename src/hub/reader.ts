import type { JobEvent } from '../core/events.js';
import { fold, lineageOf, restoreJob } from '../core/fold.js';
import { historyOf, type PastTask } from '../core/history.js';
import type { Block, Job, Origin } from '../core/job.js';
import { idOfKey } from '../core/key.js';
import { standsOf } from '../core/open-steps.js';
import { bodyOf } from '../core/plan.js';
import { originOfItem } from '../core/scope.js';
import type { RunnablePlan, Work } from '../engine/action.js';
import type { HeldJob } from '../engine/held-job.js';
import { MissingJob, type StoredJob } from '../store/journal.js';
import type { SqlJournal } from '../store/sql-journal.js';
import type { Pipelines, Version } from './pipelines.js';

const keptEventsMin = 5000;
const keptMs = 30_000;

/** A job as its journal shows it. */
export interface JobRecord {
  id: number;
  job: Job;
  events: readonly JobEvent[];
  version: Version;
  batchId: number | undefined;
  position: number | undefined;
  /** Its parent's key. */
  parent: string | undefined;
  /** Every task that it ever had, in the order begun. Asking replays the job, once. */
  readonly tasks: PastTask<Work>[];
}

interface Start {
  origin: Origin | undefined;
  plan: RunnablePlan;
  parent: string | undefined;
}

/** Reads jobs from the store, so what it gives is never stale and needs no engine. */
export class Reader {
  /** The last long job that was read. Whoever looks into one asks many questions of it in a row. */
  #kept: { record: JobRecord; commits: number; expiry: NodeJS.Timeout } | undefined;

  constructor(
    private readonly journal: SqlJournal,
    private readonly pipelines: Pipelines,
  ) {}

  /** @param tenants Whose jobs the caller may see; anyone's if absent. */
  async read(key: string, tenants?: readonly string[]): Promise<JobRecord | undefined> {
    const id = idOfKey(key);
    const kept = this.#kept;
    if (kept?.record.job.key === key && kept.commits === (await this.journal.versionOf(kept.record.id))) {
      if (kept === this.#kept) kept.expiry.refresh();
      return tenants?.includes(kept.record.version.tenant) === false ? undefined : kept.record;
    }
    try {
      const stored = id === undefined ? undefined : await this.journal.load(id);
      const created = stored?.events[0];
      if (!stored || created?.type !== 'created' || created.key !== key) return undefined;
      const version = await this.pipelines.get(stored.pipelineId);
      if (tenants?.includes(version.tenant) === false) return undefined;
      const { origin, plan, parent } = await this.#startOf(stored, version);
      const planAt = origin ? () => plan : await this.#plansOf(stored.events, plan);
      const record = recordOf({ ...stored, job: restoreJob(stored.events, origin), version, parent }, planAt, origin);
      if (stored.events.length >= keptEventsMin) this.#keep(record, stored.version);
      return record;
    } catch (error) {
      if (error instanceof MissingJob) return undefined;
      throw error;
    }
  }

  /** The children of a job's fan-outs, but for those that a rerun went back over. The job is replayed once for all. */
  async childrenOf({ events, version, parent, job: { key } }: JobRecord): Promise<JobRecord[]> {
    const lineage = lineageOf(events);
    const ids = new Set(lineage.flatMap((event) => (event.type === 'spawned' ? event.job : [])));
    if (ids.size === 0) return [];
    const stored = await this.journal.loadMany([...ids]);
    const start = await this.#startOf({ events, parentId: idOfKey(parent ?? '') }, version);
    const job = restoreJob(events.slice(0, 1), start.origin);
    const children: JobRecord[] = [];
    for (const event of lineage) {
      fold(job, event);
      const child = event.type === 'spawned' && ids.delete(event.job) ? stored.get(event.job) : undefined;
      if (event.type !== 'spawned' || !child) continue;
      const { origin, plan } = startOfItem(start.plan, job, job.blocks.get(event.block ?? 0) ?? job.root, event.index);
      children.push(
        recordOf({ ...child, job: restoreJob(child.events, origin), version, parent: key }, () => plan, origin),
      );
    }
    return children;
  }

  /** A job that has just ended and whose events are at hand. */
  ofHeld({ id, job, log, placement, plan, family }: HeldJob): JobRecord | undefined {
    if (!log || job.generation > 0 || !job.end) return undefined;
    const { batchId, position } = placement;
    const version = family.line.program as Version;
    return recordOf({ id, job, events: log, version, batchId, position, parent: undefined }, () => plan);
  }

  #keep(record: JobRecord, commits: number): void {
    clearTimeout(this.#kept?.expiry);
    const expiry = setTimeout(() => {
      this.#kept = undefined;
    }, keptMs).unref();
    this.#kept = { record, commits, expiry };
  }

  /** A child starts from its parent as that stood when it fanned out, and later events need not be read. */
  async #startOf(
    { events: [created], parentId }: Pick<JobRecord, 'events'> & Pick<StoredJob, 'parentId'>,
    version: Version,
  ): Promise<Start> {
    if (parentId === undefined || created?.type !== 'created' || !created.from) {
      return { origin: undefined, plan: version.plan, parent: undefined };
    }
    const [ordinal, index] = created.from;
    let stored: StoredJob | undefined;
    for (let commits = 8; !stored || stored.events.length <= ordinal; commits *= 4) {
      const before = stored?.version;
      stored = (await this.journal.loadMany([parentId], commits)).get(parentId);
      if (!stored || stored.version === before) throw new MissingJob(parentId);
    }
    const { origin, plan } = await this.#startOf(stored, version);
    const parent = restoreJob(stored.events.slice(0, ordinal + 1), origin);
    const block = [...parent.blocks.values()].find(({ open }) => open?.ordinal === ordinal) ?? parent.root;
    return startOfItem(plan, parent, block, index);
  }

  async #plansOf(events: readonly JobEvent[], present: RunnablePlan): Promise<(ordinal: number) => RunnablePlan> {
    const earlier: { until: number; plan: RunnablePlan }[] = [];
    for (const [until, event] of events.entries()) {
      if (event.type !== 'rewound' || !event.moved) continue;
      earlier.push({ until, plan: (await this.pipelines.get(event.moved.from)).plan });
    }
    return (ordinal) => earlier.find(({ until }) => ordinal < until)?.plan ?? present;
  }
}

function startOfItem(plan: RunnablePlan, parent: Job, block: Block, index: number): Start {
  const node = standsOf(plan, parent).find((stand) => stand.block === block)?.node;
  const body = node?.kind === 'fan' ? bodyOf(node, block.open?.fan?.items[index]) : { ...plan, steps: [] };
  return { origin: originOfItem(parent, block, index), plan: body, parent: parent.key };
}

function recordOf(
  { id, job, events, version, batchId, position, parent }: Omit<JobRecord, 'tasks'>,
  planAt: (ordinal: number) => RunnablePlan,
  origin?: Origin,
): JobRecord {
  let tasks: PastTask<Work>[] | undefined;
  return {
    id,
    job,
    events,
    version,
    batchId,
    position,
    parent,
    get tasks() {
      tasks ??= historyOf(events, planAt, origin).tasks;
      return tasks;
    },
  };
}
