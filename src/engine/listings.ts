import { standsOf } from '../core/open-steps.js';
import { type Listings, markOf, type Offer } from '../store/journal.js';
import type { Candidate } from '../store/offers.js';
import type { HeldJob } from './held-job.js';

/** Where a job can be found in the store's indexes. It follows from the job's state, so it can never be stale. */
export interface Listed {
  marks: readonly string[];
  offers: readonly Offer[];
}

export const unlisted: Listed = { marks: [], offers: [] };

export function listedAs({ job, plan, family, placement: { tenant } }: HeldJob): Listed {
  const marks = job.labels ? Object.entries(job.labels).map((label) => markOf(tenant, 'label', ...label)) : [];
  const offers: Offer[] = [];
  const withheld = family.root.job.paused
    ? standsOf(plan, job).filter(({ node }) => node.kind === 'action' && node.awaits?.pausable)
    : undefined;
  for (const { number, open } of job.end ? [] : job.blocks.values()) {
    if (!open || open.failure) continue;
    if (open.signal !== undefined) marks.push(markOf(tenant, 'signal', open.signal));
    const { key, away, task } = open.attempt ?? {};
    if (key !== undefined) marks.push(markOf(tenant, 'key', key));
    if (away?.queue !== undefined && (away.taken || !withheld?.some(({ block }) => block.open === open))) {
      offers.push({ block: number, task: task as number, queue: away.queue, claimed: away.taken, dueAt: away.dueAt });
    }
  }
  return marks.length + offers.length === 0 ? unlisted : { marks, offers };
}

export function difference(before: Listed, after: Listed): Listings | undefined {
  if (before === after) return undefined;
  const same = (one: Offer) => (other: Offer) =>
    one.block === other.block &&
    one.queue === other.queue &&
    (one.claimed ? other.claimed : !other.claimed && one.task === other.task && one.dueAt === other.dueAt);
  const isGone = (block: number) => !after.offers.some((each) => each.block === block);
  return {
    marked: after.marks.filter((mark) => !before.marks.includes(mark)),
    unmarked: before.marks.filter((mark) => !after.marks.includes(mark)),
    offered: after.offers.filter((offer) => !before.offers.some(same(offer))),
    withdrawn: before.offers.map(({ block }) => block).filter(isGone),
  };
}

/** The tasks that these jobs have put on a queue since their last commit. */
export function unwrittenOffers(jobs: Iterable<HeldJob>, tenant: string, queue: string, now: number): Candidate[] {
  const found: Candidate[] = [];
  for (const held of jobs) {
    const { id: jobId, family, placement, bytes } = held;
    if (held.events.length === 0 || placement.tenant !== tenant || family.unconfirmed || family.state === 'gone')
      continue;
    const offer = listedAs(held).offers.find((each) => each.queue === queue && !each.claimed && each.dueAt <= now);
    const { key: job, priority, rootCreatedAt: createdAt } = placement;
    if (offer) found.push({ jobId, job, task: offer.task, bytes, priority, createdAt });
  }
  return found;
}
