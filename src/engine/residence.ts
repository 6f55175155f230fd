import type { Job } from '../core/job.js';
import type { Clock } from '../services/clock.js';
import type { Placement } from '../store/journal.js';
import type { RunnablePlan } from './action.js';
import type { Agenda } from './agenda.js';
import type { Committer } from './committer.js';
import type { Family } from './family.js';
import { HeldJob, type Parent } from './held-job.js';
import type { Line } from './line.js';
import { Lounge } from './lounge.js';
import { stepPrefix } from './tally.js';

/** Which jobs are in memory, which of those have a place in their room, and when they leave. */
export class Residence {
  readonly held = new Map<number, HeldJob>();
  /** The lines that have had a job in their room lately. A commit looks at no others, as versions only add up. */
  readonly stirring = new Set<Line>();
  readonly #lounge: Lounge;

  /** @param stayMs How long a family that awaits a message stays in memory for it. */
  constructor(
    clock: Clock,
    private readonly committer: Committer,
    private readonly agenda: Agenda,
    stayMs: number,
  ) {
    this.#lounge = new Lounge(clock, stayMs, (family) => family.pins === 0 && this.#park(family));
  }

  hold(id: number, job: Job, plan: RunnablePlan, placement: Placement, family: Family, parent?: Parent): HeldJob {
    const prefix = stepPrefix(plan.name, family.line.program.plan.name);
    const held = new HeldJob(id, job, plan, placement, family, parent, prefix);
    if (parent) this.stirring.add(family.line);
    else family.root = held;
    this.held.set(id, held);
    return held;
  }

  /** A job and its descendants that are in memory and open. */
  *membersOf(held: HeldJob): Generator<HeldJob> {
    yield held;
    for (const { open } of held.job.blocks.values()) {
      for (const index of open?.fan?.running ?? []) {
        const child = this.held.get(open?.fan?.children[index] as number);
        if (child) yield* this.membersOf(child);
      }
    }
  }

  /** Gives a family a place, whether or not there is room. */
  seat(family: Family): void {
    const { room } = family.line;
    this.#lounge.remove(family);
    family.state = 'active';
    this.stirring.add(family.line);
    room.enter(false);
    room.reweigh(0, family.root.bytes);
  }

  /** Whether a family may go on. One that has rested needs room again, or else waits its turn in the store. */
  mayWork(family: Family): boolean {
    if (family.state !== 'resting') return family.state === 'active';
    if (family.line.room.admitsReturning) {
      this.seat(family);
      return true;
    }
    family.state = 'closing';
    return false;
  }

  setIdle(held: HeldJob, idle: boolean): void {
    if (held.idle !== idle) held.family.working += idle ? -1 : 1;
    held.idle = idle;
  }

  /** With the last pin gone, the family goes where its state says. */
  unpin(family: Family): void {
    if (--family.pins > 0 || family.state === 'gone') return;
    const { root, line } = family;
    if (root.job.end) this.leave(family, undefined);
    else if (line.program.broken !== undefined || family.state === 'closing') this.leave(family, 0);
    else if (family.working > 0) {
      if (!this.mayWork(family)) this.leave(family, 0);
    } else if (line.listens || hasChildren(root.job)) {
      this.#unseat(family);
      this.#lounge.add(family);
    } else this.#park(family);
  }

  /** Makes the family's last write. Its place is free once that is on disk. */
  leave(family: Family, wakeAt: number | undefined): void {
    const { root, line } = family;
    const seated = family.state === 'active';
    const { bytes } = root;
    const members = hasChildren(root.job) ? [...this.membersOf(root)] : [root];
    this.#lounge.remove(family);
    family.state = 'gone';
    family.wakeAt = wakeAt;
    for (const member of members) this.silence(member);
    root.restate = true;
    this.committer.add(root);
    this.committer.afterCommit(() => {
      for (const member of members) this.release(member);
      if (seated) line.room.reweigh(bytes, 0);
      if (seated) line.room.leave(false);
      if (wakeAt !== undefined && family.namesake === undefined) this.agenda.parked(root.id, line.program.id, wakeAt);
    });
  }

  /** Forgets a new job that the store refused. */
  drop(family: Family): void {
    if (family.state === 'gone') return;
    this.#unseat(family);
    this.#lounge.remove(family);
    family.state = 'gone';
    for (const member of [...this.membersOf(family.root)]) {
      this.silence(member);
      this.release(member);
    }
  }

  /** Nothing of the job's is sent or woken any more. */
  silence(held: HeldJob): void {
    const { line } = held.family;
    held.alarm?.clear();
    if (line.cramped.size > 0) line.cramped.delete(held);
    for (const task of held.tasks) line.dispatcher.abort(task);
  }

  release(held: HeldJob): void {
    if (!this.held.delete(held.id) || !held.parent) return;
    held.family.line.room.rouse(held.id);
    held.family.line.room.leave(true);
  }

  close(): void {
    this.#lounge.close();
    for (const held of this.held.values()) this.silence(held);
  }

  #unseat(family: Family): void {
    if (family.state !== 'active') return;
    family.line.room.reweigh(family.root.bytes, 0);
    family.line.room.leave(false);
    family.state = 'resting';
    // Rooms are filled after a commit.
    this.committer.request();
  }

  #park(family: Family): void {
    let wakeAt = Number.POSITIVE_INFINITY;
    for (const member of this.membersOf(family.root)) wakeAt = Math.min(wakeAt, member.wakeAt);
    this.leave(family, wakeAt === Number.POSITIVE_INFINITY ? undefined : wakeAt);
  }
}

export function hasChildren(job: Job): boolean {
  for (const { open } of job.blocks.values()) if (open?.fan?.running.size) return true;
  return false;
}
