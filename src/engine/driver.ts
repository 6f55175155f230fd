import { type Command, decide } from '../core/decide.js';
import type { Cause, Created, JobEvent } from '../core/events.js';
import { createJob, restoreJob } from '../core/fold.js';
import { type Attempt, type OpenStep, type Origin, statusOf } from '../core/job.js';
import { jobKey } from '../core/key.js';
import { standsOf } from '../core/open-steps.js';
import { bodyOf } from '../core/plan.js';
import type { Decision, Effect } from '../core/turn.js';
import { Alarm, type Clock } from '../services/clock.js';
import type { Journal, Placement, StoredJob } from '../store/journal.js';
import type { RunnablePlan, Work } from './action.js';
import type { Committer } from './committer.js';
import type { Family } from './family.js';
import type { HeldJob, JobHost, Parent } from './held-job.js';
import { JobTask } from './job-task.js';
import { listedAs } from './listings.js';
import { type Observer, witnessFor } from './observer.js';
import { hasChildren, type Residence } from './residence.js';

/** A job with nothing to do for this long gives up its place. */
const idleMsMin = 3000;
/** Nothing else runs during a decision, and sandboxed conditions can be slow. */
const decisionMsMax = 50;

export interface DriverOptions {
  journal: Journal;
  clock: Clock;
  /** Unique to this start of the engine. It keeps idempotency keys apart, even in a copy of the data folder. */
  nonce: string;
  /** Deadlines count from no earlier than this. Default: the engine's start. */
  runningSince?: number | undefined;
  observers?: readonly Observer[] | undefined;
  /**
   * Gives a cause for an error that is no Fault, or throws it on. Without this any such error stops the engine, which
   * suits a run; a server must not let one job stop everyone's.
   */
  excuse?: ((error: unknown) => Cause) | undefined;
  /** A submitted job has ended, and that is on disk. */
  onEnded(held: HeldJob): void;
  /** A task has been put on a worker queue, and that is on disk. */
  onOffered?(tenant: string, queue: string): void;
}

/** Decide, commit, act: passes commands to the core and carries out its effects. */
export class Driver implements JobHost {
  state: 'running' | 'draining' | 'stopped' = 'running';
  /** By id: the jobs that have put a task on a worker queue, until that is on disk. */
  readonly offering = new Map<number, HeldJob>();
  readonly #clock: Clock;
  readonly #observers: readonly Observer[];
  readonly #startedAt: number;
  readonly #overlong = (since: number) => this.#clock.now() - since > decisionMsMax;
  #nextJobId: number;

  constructor(
    private readonly options: DriverOptions,
    private readonly committer: Committer,
    private readonly residence: Residence,
    private readonly crash: (error: unknown) => void,
  ) {
    this.#clock = options.clock;
    this.#observers = options.observers ?? [];
    this.#startedAt = options.clock.now();
    this.#nextJobId = options.journal.firstJobId;
  }

  takeJobId(): number {
    return this.#nextJobId++;
  }

  /** A job's first event, to which its maker adds. */
  begin(id: number, plan: RunnablePlan): Created {
    return { type: 'created', at: this.#clock.now(), key: jobKey(this.options.nonce, id), pipeline: plan.name };
  }

  /** Puts on record an event that the job's state already shows. */
  announce(held: HeldJob, event: JobEvent): void {
    held.record(event);
    witnessFor(this.#observers, this.committer, held, this.options.excuse)?.(event)();
    this.committer.add(held);
  }

  /** Holds a job as the store has it. */
  restore(stored: StoredJob, plan: RunnablePlan, family: Family, parent?: Parent, origin?: Origin): HeldJob {
    const job = restoreJob(stored.events, origin);
    const placement = placementOf(stored.id, job.created, family, parent, stored);
    const held = this.residence.hold(stored.id, job, plan, placement, family, parent);
    held.version = stored.version;
    held.stored = { pipelineId: stored.pipelineId, status: statusOf(job) };
    held.listed = listedAs(held);
    held.weigh(stored.bytes);
    family.events += job.eventCount;
    return held;
  }

  apply(held: HeldJob, command: Command): Decision<Work> | undefined {
    const { job, plan, family, parent } = held;
    if (this.state === 'stopped' || family.state === 'gone') return undefined;
    const { line, root } = family;
    const now = this.#clock.now();
    const runningSince = this.options.runningSince ?? this.#startedAt;
    const roomless = family.state === 'closing' || !(line.room.admitsJob || line.beginsAtQueue);
    const crowded = family.state !== 'active' && !parent && roomless;
    const decision = decide(plan, job, command, {
      now,
      jitter: this.#clock.random(),
      runningSince: parent ? Math.max(runningSince, root.job.startedAt) : runningSince,
      listeningSince: this.#startedAt,
      halted: (parent !== undefined && root.job.paused) || line.program.broken !== undefined,
      crowded,
      witness: witnessFor(this.#observers, this.committer, held, this.options.excuse),
      excuse: this.options.excuse,
      overlong: this.#overlong,
      nextJobId: this.#nextJobId,
      room: line.room.forChildren,
    });
    const { events, effects } = decision;
    // A message brought it into memory, or retried it, and it goes back to wait its turn.
    if (crowded && !job.begun && !job.end && !job.paused) family.state = 'closing';
    family.pins++;
    for (const event of events) this.#record(held, event);
    if (held.events.length > 0) this.committer.add(held);
    for (const effect of effects) this.#carryOut(held, effect);
    if (held.tasks.length > 0 && (root.job.paused || 'to' in command)) this.#withdrawUnsent(held);
    this.#schedule(held, decision, now);
    if (events.at(-1)?.type === 'ended') this.#ended(held);
    else if (line.listens) this.#passSignals(held, events);
    this.residence.unpin(family);
    return decision;
  }

  wakeAfterCommit(held: HeldJob): void {
    if (held.waking) return;
    held.waking = true;
    this.committer.afterCommit(() => {
      held.waking = false;
      this.#wake(held);
    });
  }

  #record(held: HeldJob, event: JobEvent): void {
    held.record(event);
    held.family.line.tally.count(event, held.stepPrefix);
    if (event.type === 'spawned') this.#nextJobId = Math.max(this.#nextJobId, event.job + 1);
    else if (event.type === 'handedOver' || event.type === 'released') {
      const attempt = held.job.blocks.get(event.block ?? 0)?.open?.attempt;
      if (attempt?.away?.queue !== undefined) this.#offer(held, attempt, attempt.away.queue);
    }
  }

  #offer(held: HeldJob, attempt: Attempt, queue: string): void {
    this.offering.set(held.id, held);
    this.committer.afterCommit(() => {
      this.offering.delete(held.id);
      if (!attempt.away?.taken) this.options.onOffered?.(held.placement.tenant, queue);
    });
  }

  #schedule(held: HeldJob, { wakeAt, cramped }: Decision, now: number): void {
    const { line } = held.family;
    const { end } = held.job;
    if (cramped && !end) line.cramped.add(held);
    if (held.idle && held.parent) line.room.rouse(held.id);
    // A child's end may have asked for a wake while this decision was being carried out.
    const idle = end !== undefined || (held.tasks.length === 0 && wakeAt - now >= idleMsMin && !held.waking);
    this.residence.setIdle(held, idle);
    held.wakeAt = wakeAt;
    if (end) return;
    // Its weight is known only once it is written.
    if (idle && held.parent && !hasChildren(held.job)) {
      const rests = () => held.idle && !held.job.end && this.residence.held.get(held.id) === held;
      this.committer.afterCommit(() => rests() && line.room.rest(held.id, held.bytes));
    }
    if (wakeAt <= now) this.wakeAfterCommit(held);
    else if (held.alarm || wakeAt !== Number.POSITIVE_INFINITY) {
      held.alarm ??= new Alarm(this.#clock, () => this.#wake(held));
      held.alarm.set(wakeAt);
    }
  }

  #wake(held: HeldJob): void {
    try {
      if (held.family.unconfirmed) this.wakeAfterCommit(held);
      else if (this.state === 'running' && held.family.state !== 'closing') this.apply(held, { type: 'wake' });
    } catch (error) {
      this.crash(error);
    }
  }

  /** Effects on the world wait for the commit. Effects on other jobs join it, so a family is never half changed. */
  #carryOut(held: HeldJob, effect: Effect<Work>): void {
    const { family } = held;
    if (effect.type === 'send') this.#send(held, effect);
    else if (effect.type === 'abort') {
      const task = held.takeTask(effect.task);
      if (task) family.line.dispatcher.abort(task);
    } else {
      const { block, index, job: id, origin } = effect;
      const parent = { held, block, index };
      const child = effect.type === 'spawn' ? undefined : this.residence.held.get(id);
      // It may be here only because it was being cancelled, and a rerun has rebuilt its parent since.
      if (child && effect.type === 'attach') Object.assign(child, { parent, plan: bodyOf(effect.node, origin.item) });
      if (effect.type === 'spawn') this.#spawn(id, bodyOf(effect.node, origin.item), origin, parent, effect.fanned);
      else if (child) this.apply(child, { type: effect.type === 'attach' ? 'resume' : 'cancel' });
      else if (effect.type === 'attach') void this.#attach(id, bodyOf(effect.node, origin.item), origin, parent);
      // The commit waits, or a crash would leave the child running.
      else this.committer.waitFor(this.#attach(id, planOfChild(parent, origin), origin, parent));
    }
  }

  #send(held: HeldJob, { block, node, task: number }: Effect<Work> & { type: 'send' }): void {
    // A later step of the same decision may have given it up already, and a pause may have left it in flight.
    if (block.open?.attempt?.task !== number || held.tasks.some((task) => task.number === number)) return;
    const { family } = held;
    const task = new JobTask(this, held, block, node, number);
    held.tasks.push(task);
    const start = () => task.aborted || !this.residence.mayWork(family) || family.line.dispatcher.start(task);
    // On a resume, work that the service holds must have its slots back before new work can take them.
    if (task.attempt.accepted) this.committer.firstAfterCommit(start);
    else this.committer.afterCommit(start);
  }

  /** Calls that have not left are held back where the job is paused, or has its answer already. */
  #withdrawUnsent(held: HeldJob): void {
    const { root, line } = held.family;
    for (const task of held.tasks) {
      if (task.holder?.underWay || (task.open && !root.job.paused)) continue;
      held.takeTask(task.number);
      line.dispatcher.abort(task);
    }
  }

  #spawn(id: number, plan: RunnablePlan, origin: Origin, parent: Parent, fanned: OpenStep['ordinal']): void {
    const { family } = parent.held;
    const created = this.begin(id, plan);
    created.from = [fanned, parent.index];
    const placement = placementOf(id, created, family, parent, parent.held.placement);
    const held = this.residence.hold(id, createJob(created, origin), plan, placement, family, parent);
    family.line.room.enter(true);
    this.announce(held, created);
    this.apply(held, { type: 'wake' });
  }

  #attach(id: number, plan: RunnablePlan, origin: Origin, parent: Parent): Promise<void> {
    const { family } = parent.held;
    family.loading ??= new Map();
    const loading = family.loading.get(id) ?? this.#loadChild(id, plan, origin, parent).catch(this.crash);
    family.loading.set(id, loading);
    return loading;
  }

  async #loadChild(id: number, plan: RunnablePlan, origin: Origin, parent: Parent): Promise<void> {
    const { family } = parent.held;
    family.pins++;
    family.line.room.enter(true);
    const stored = await this.options.journal.load(id);
    family.loading?.delete(id);
    const held = this.restore(stored, plan, family, parent, origin);
    // The parent may have given it up while it loaded.
    const fan = parent.block.open?.fan;
    const wanted = fan?.running.has(parent.index) && fan.children[parent.index] === id;
    const decision = this.apply(held, { type: wanted ? 'resume' : 'cancel' });
    // It had ended already, unheard by a parent that had given it up.
    if (decision?.events.length === 0 && held.job.end) this.#ended(held);
    this.residence.unpin(family);
  }

  #ended(held: HeldJob): void {
    const { parent, job, family } = held;
    held.alarm?.clear();
    if (family.line.cramped.size > 0) family.line.cramped.delete(held);
    if (!parent) {
      this.committer.afterCommit(() => {
        if (family.namesake !== undefined) return;
        family.line.tally.ended(job);
        this.options.onEnded(held);
      });
      return;
    }
    const { end } = job;
    // A retry may take it up again before then.
    this.committer.afterCommit(() => job.end === end && this.residence.release(held));
    const { block, index } = parent;
    this.apply(parent.held, { type: 'reportItem', block, index, childId: held.id, child: job });
  }

  /** A signal is sent to the submitted job, whichever of its descendants awaits it, now or later. */
  #passSignals(held: HeldJob, events: JobEvent[]): void {
    const arrived = events[0]?.type === 'signalled';
    if (!arrived && !(held.parent && events.some(({ type }) => type === 'slept'))) return;
    for (const member of arrived ? [...this.residence.membersOf(held)] : [held]) {
      for (const { open } of [...member.job.blocks.values()]) {
        const name = member.job.end || open?.failure ? undefined : open?.signal;
        if (name === undefined || member.job.signals.some((signal) => signal.name === name)) continue;
        for (let keeper = member.parent?.held; keeper; keeper = keeper.parent?.held) {
          const kept = keeper.job.signals.find((signal) => signal.name === name);
          if (!kept) continue;
          this.apply(keeper, { type: 'passSignal', name });
          this.apply(member, { type: 'signal', ...kept });
          break;
        }
      }
    }
  }
}

/** Cancelling reads no steps, but observers are shown them. */
function planOfChild({ held, block }: Parent, { item }: Origin): RunnablePlan {
  const node = standsOf(held.plan, held.job).find((stand) => stand.block === block)?.node;
  return node?.kind === 'fan' ? bodyOf(node, item) : held.plan;
}

export function placementOf(
  id: number,
  { key, at, priority = 0, externalId }: Created,
  family: Family,
  parent: Parent | undefined,
  { batchId, position }: Partial<Pick<Placement, 'batchId' | 'position'>>,
): Placement {
  const above = parent?.held.placement;
  return {
    key,
    tenant: family.line.program.tenant,
    batchId,
    position: above ? undefined : position,
    parentId: parent?.held.id,
    rootId: above?.rootId ?? id,
    rootCreatedAt: above?.rootCreatedAt ?? at,
    createdAt: at,
    priority: above?.priority ?? priority,
    externalId,
  };
}
