import { standsOf } from '../core/open-steps.js';
import { type Listings, markOf, type Offer } from '../store/journal.js';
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
  for (const { open } of job.end ? [] : job.blocks.values()) {
    if (!open || open.failure) continue;
    if (open.signal !== undefined) marks.push(markOf(tenant, 'signal', open.signal));
    const { key, away, task } = open.attempt ?? {};
    if (key !== undefined) marks.push(markOf(tenant, 'key', key));
    if (away?.queue !== undefined && (away.taken || !withheld?.some(({ block }) => block.open === open))) {
      offers.push({ task: task as number, queue: away.queue, claimed: away.taken, dueAt: away.dueAt });
    }
  }
  return marks.length + offers.length === 0 ? unlisted : { marks, offers };
}

export function difference(before: Listed, after: Listed): Listings | undefined {
  if (before === after) return undefined;
  const same = (one: Offer) => (other: Offer) =>
    one.task === other.task && one.claimed === other.claimed && one.dueAt === other.dueAt;
  return {
    marked: after.marks.filter((mark) => !before.marks.includes(mark)),
    unmarked: before.marks.filter((mark) => !after.marks.includes(mark)),
    offered: after.offers.filter((offer) => !before.offers.some(same(offer))),
    withdrawn: before.offers.map(({ task }) => task).filter((task) => !after.offers.some((each) => each.task === task)),
  };
}
