import type { Command } from '../core/decide.js';
import type { JobEvent } from '../core/events.js';
import { type Block, type Job, statusOf, stepOf } from '../core/job.js';
import type { Decision } from '../core/turn.js';
import type { Alarm } from '../services/clock.js';
import type { JobWrite, Placement, Written } from '../store/journal.js';
import type { RunnablePlan, Work } from './action.js';
import type { Writer } from './committer.js';
import type { Family } from './family.js';
import type { JobTask } from './job-task.js';
import { difference, type Listed, listedAs, unlisted } from './listings.js';

export interface JobHost {
  /** Gives nothing where the job takes no more commands. */
  apply(held: HeldJob, command: Command): Decision<Work> | undefined;
}

export interface Parent {
  held: HeldJob;
  block: Block;
  index: number;
}

/** A job while the engine has it in memory. */
export class HeldJob implements Writer {
  /** Decided, and not yet handed to the store. */
  events: JobEvent[] = [];
  /** All its events, for as long as someone wants them and they are few. */
  log: JobEvent[] | undefined;
  /** What the store has, once the commits under way are done. */
  version = 0;
  stored: JobWrite['before'];
  listed: Listed = unlisted;
  /** Its row must be written, though its status is as it was. */
  restate = false;
  names: readonly string[] | undefined;
  /** Its share of the engine's memory. */
  bytes = 0;
  /** It has nothing to do for a while, or until `wakeAt`. */
  idle = true;
  wakeAt = Number.POSITIVE_INFINITY;
  alarm: Alarm | undefined;
  /** A wake is due after the next commit. */
  waking = false;
  /** One for each branch that is at an action. */
  tasks: JobTask[] = [];

  constructor(
    readonly id: number,
    public job: Job,
    public plan: RunnablePlan,
    readonly placement: Placement,
    readonly family: Family,
    public parent: Parent | undefined,
    readonly stepPrefix: string,
  ) {}

  takeTask(number: number): JobTask | undefined {
    const task = this.tasks.find((each) => each.number === number);
    this.tasks = this.tasks.filter((each) => each !== task);
    return task;
  }

  record(event: JobEvent): void {
    this.events.push(event);
    this.family.events++;
    if (this.log && this.log.push(event) > loggedMax) this.log = undefined;
    if (event.type === 'labelled' || event.type === 'ended') this.restate = true;
  }

  /** A family counts toward its room by the weight of its root. */
  weigh(bytes: number): void {
    const { family } = this;
    if (!this.parent && family.state === 'active') family.line.room.reweigh(this.bytes, bytes);
    this.bytes = bytes;
  }

  takeWrite(): JobWrite | undefined {
    const { id, job, events, placement, stored: before, family, names } = this;
    if (events.length === 0 && !this.restate) return undefined;
    const status = statusOf(job);
    const pipelineId = family.line.program.id;
    const changed = this.restate || before?.status !== status;
    const listed = listedAs(this);
    const listings = difference(this.listed, listed);
    // A child's row is not written when its family comes back, so until it ends its step is in its journal alone.
    const held = this.parent ? !job.end : family.state !== 'gone';
    const { labels, end } = job;
    const standing = changed
      ? {
          pipelineId,
          status,
          endedAt: end?.at,
          error: end?.error,
          labels,
          held,
          wakeAt: family.wakeAt,
          bytes: this.bytes,
        }
      : undefined;
    if (standing && this.parent) standing.wakeAt = undefined;
    if (events.length > 0) this.version++;
    this.events = [];
    this.stored = standing ?? before;
    this.listed = listed;
    this.restate = false;
    this.names = undefined;
    return { id, version: this.version, placement, events, step: stepOf(job), standing, before, listings, names };
  }

  written(outcome: Written): void {
    if (typeof outcome === 'object') this.family.namesake = outcome.namesake;
    // A document's first entry is its input, which was weighed as it came in.
    else if (this.version > 1 || this.parent) this.weigh(this.bytes + outcome);
  }
}

const loggedMax = 200;
