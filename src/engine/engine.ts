import { type Command, decide } from '../core/decide.js';
import type { Created, JobEvent } from '../core/events.js';
import { createJob, ownOrigin, restoreJob } from '../core/fold.js';
import type { Job, Origin } from '../core/job.js';
import type { Decision, Effect } from '../core/turn.js';
import { Alarm, type Clock } from '../services/clock.js';
import type { ServiceState } from '../services/gate.js';
import type { Blobs } from '../store/blobs.js';
import type { Journal, Placement } from '../store/store.js';
import type { JsonObject } from '../value/json.js';
import type { RunnablePlan, Work } from './action.js';
import { Committer } from './committer.js';
import { Dispatcher } from './dispatcher.js';
import { HeldJob, type JobHost, JobTask, type Parent } from './held-job.js';
import { Parking } from './parking.js';
import { Room } from './room.js';
import { stepPrefix, Tally } from './tally.js';
import { countWaits, type Wait } from './waits.js';

/** A job with nothing to do for this long leaves memory, and makes room for another. */
const parkedMsMin = 3000;

export interface EngineOptions {
  journal: Journal;
  blobs: Blobs;
  clock: Clock;
  plan: RunnablePlan;
  batch: { id: number; pipelineId: number; hasSpares: boolean };
  /** Unique to this start of the engine. It keeps idempotency keys apart, even in a copy of the data folder. */
  nonce: string;
  room?: Room;
  /** A document's job has ended, and that is on disk. */
  onEnded(job: Job, position: number, bytes: number): void;
  /** There may be room to submit or resume another job. */
  onRoom(): void;
  onNotice(message: string): void;
  /** A service has been away for longer than its stated time. */
  onOutage(message: string): void;
  /** The store failed, or there is a bug. The engine has stopped; all that it acknowledged is on disk. */
  onCrash(error: unknown): void;
}

/** Decide, commit, act: holds the active jobs, passes commands to the core and carries out its effects. */
export class Engine implements JobHost {
  readonly tally: Tally;
  readonly #clock: Clock;
  readonly #room: Room;
  readonly #committer: Committer;
  readonly #dispatcher: Dispatcher;
  readonly #parking: Parking;
  readonly #held = new Map<number, HeldJob>();
  /** Children on their way from the store. */
  readonly #loading = new Map<number, Promise<void>>();
  /** Parents that would start more children, given room. */
  readonly #cramped = new Set<HeldJob>();
  readonly #runningSince: number;
  #nextJobId: number;
  #unparking = false;
  #state: 'running' | 'draining' | 'stopped' = 'running';
  #onStopped: (() => void) | undefined;

  constructor(private readonly options: EngineOptions) {
    const { journal, blobs, clock } = options;
    const crash = (error: unknown) => this.#crash(error);
    this.#clock = clock;
    this.tally = new Tally(options.plan);
    this.#room = options.room ?? new Room(options.plan);
    this.#runningSince = clock.now();
    this.#nextJobId = journal.firstJobId;
    this.#committer = new Committer(journal, clock, () => this.#fillRoom(), crash);
    this.#dispatcher = new Dispatcher({
      ...{ journal, blobs, clock, crash, committer: this.#committer, tally: this.tally },
      ...{ notice: options.onNotice, hopeless: options.onOutage },
    });
    this.#parking = new Parking(clock, () => this.#fillRoom());
  }

  get hasRoom(): boolean {
    return this.#state === 'running' && this.#room.admitsJob;
  }

  get services(): ServiceState[] {
    return Array.from(this.#dispatcher.gates, (gate) => gate.state);
  }

  get inFlight(): number {
    return this.#dispatcher.inFlight;
  }

  /** What the unfinished jobs wait for, commonest first. */
  get waits(): Wait[] {
    return countWaits(this.#held.values(), this.#parking);
  }

  submit(input: JsonObject, position: number, bytes: number): void {
    const held = this.#create(this.#nextJobId++, this.options.plan, this.#place(position), ownOrigin(input), undefined);
    this.reweigh(held, bytes);
    this.apply(held, { type: 'wake' });
  }

  /** Takes up a stored job. One that failed is retried from the step that failed. */
  async resume(id: number): Promise<void> {
    this.#room.enter(false);
    const { plan, journal } = this.options;
    const { events, version, position, bytes } = await journal.load(id);
    const held = this.#hold(id, restoreJob(events), plan, this.#place(position), undefined);
    held.version = version;
    this.reweigh(held, bytes);
    this.apply(held, { type: 'resume' });
    // Whoever fills the room waits for a commit, which a job that only waits would not cause.
    this.#committer.request();
  }

  /** Starts nothing new, waits for the calls in flight and commits their results. */
  async drain(): Promise<void> {
    if (this.#state === 'stopped') return;
    this.#state = 'draining';
    await new Promise<void>((resolve) => {
      this.#onStopped = resolve;
      void this.#dispatcher.close().then(() => this.#committer.afterCommit(resolve));
    });
    this.stop();
  }

  /** At once. Whatever is not yet committed is as if the process had died. */
  stop(): void {
    if (this.#state === 'stopped') return;
    this.#state = 'stopped';
    this.#committer.halt();
    this.#parking.close();
    void this.#dispatcher.close();
    for (const held of this.#held.values()) {
      held.alarm?.clear();
      for (const task of held.tasks) this.#dispatcher.abort(task);
    }
    this.#onStopped?.();
  }

  apply(held: HeldJob, command: Command): JobEvent[] {
    const { job, plan } = held;
    if (this.#state === 'stopped' || held.parked) return [];
    if (held.idle) this.#room.rouse(held.id);
    held.idle = false;
    const now = this.#clock.now();
    const decision = decide(plan, job, command, {
      now,
      jitter: this.#clock.random(),
      runningSince: this.#runningSince,
      nextJobId: this.#nextJobId,
      room: this.#room.forChildren,
    });
    const { events, effects } = decision;
    for (const event of events) {
      held.events.push(event);
      this.tally.count(event, held.stepPrefix);
      if (event.type === 'spawned') this.#nextJobId = Math.max(this.#nextJobId, event.job + 1);
    }
    if (held.events.length > 0) this.#committer.add(held);
    if (!job.end) this.#schedule(held, decision, now);
    for (const effect of effects) this.#carryOut(held, effect);
    if (events.at(-1)?.type === 'ended') this.#ended(held);
    return events;
  }

  reweigh(held: HeldJob, bytes: number): void {
    if (!held.parent) this.#room.reweigh(held.bytes, bytes);
    held.bytes = bytes;
  }

  #schedule(held: HeldJob, { wakeAt, busy, cramped }: Decision, now: number): void {
    if (cramped) this.#cramped.add(held);
    held.idle = !busy && wakeAt - now >= parkedMsMin;
    // Its weight is known only once it is written.
    if (held.idle && held.parent) this.#committer.afterCommit(() => held.idle && this.#room.rest(held.id, held.bytes));
    if (wakeAt <= now) this.#wakeAfterCommit(held);
    else if (held.idle && !held.parent) {
      held.parked = true;
      held.alarm?.clear();
      this.#committer.afterCommit(() => {
        this.#parking.add(held.id, wakeAt);
        this.#release(held);
      });
    } else if (held.alarm || wakeAt !== Number.POSITIVE_INFINITY) {
      held.alarm ??= new Alarm(this.#clock, () => this.#wake(held));
      held.alarm.set(wakeAt);
    }
  }

  #wakeAfterCommit(held: HeldJob): void {
    if (held.waking) return;
    held.waking = true;
    this.#committer.afterCommit(() => {
      held.waking = false;
      this.#wake(held);
    });
  }

  #wake(held: HeldJob): void {
    try {
      if (this.#state === 'running') this.apply(held, { type: 'wake' });
    } catch (error) {
      this.#crash(error);
    }
  }

  /** Effects on the world wait for the commit. Effects on other jobs join it, so a family is never half changed. */
  #carryOut(held: HeldJob, effect: Effect<Work>): void {
    if (effect.type === 'send') {
      // A later step of the same decision may have given it up already.
      if (effect.block.open?.attempt?.task !== effect.task) return;
      const { batch } = this.options;
      const task = new JobTask(held, effect.block, effect.node, effect.task, batch.hasSpares ? batch.id : undefined);
      held.tasks.push(task);
      const start = () => task.aborted || this.#dispatcher.start(task);
      // On a resume, work that the service holds must have its slots back before new work can take them.
      if (task.attempt.accepted) this.#committer.firstAfterCommit(start);
      else this.#committer.afterCommit(start);
    } else if (effect.type === 'abort') {
      const task = held.takeTask(effect.task);
      if (task) this.#dispatcher.abort(task);
    } else {
      const { block, index, job, origin } = effect;
      const parent = { held, block, index };
      const placement = { ...held.placement, position: undefined, parentId: held.id };
      if (effect.type === 'cancel') this.#cancel(job, placement, origin, parent);
      else if (effect.type === 'attach') void this.#attach(job, effect.node.body, placement, origin, parent);
      else this.apply(this.#create(job, effect.node.body, placement, origin, parent), { type: 'wake' });
    }
  }

  /** A child that is not in memory is loaded first, and the commit waits, or a crash would leave it running for ever. */
  #cancel(id: number, placement: Placement, origin: Origin, parent: Parent): void {
    const child = this.#held.get(id);
    if (child) this.apply(child, { type: 'cancel' });
    // Cancelling reads no steps, so any plan will do.
    else
      this.#committer.waitFor(this.#loading.get(id) ?? this.#attach(id, parent.held.plan, placement, origin, parent));
  }

  #place(position: number | undefined): Placement {
    const { batch } = this.options;
    return { pipelineId: batch.pipelineId, batchId: batch.id, position, parentId: undefined };
  }

  #create(id: number, plan: RunnablePlan, placement: Placement, origin: Origin, parent: Parent | undefined): HeldJob {
    const key = this.options.nonce + id.toString(36);
    const created: Created = { type: 'created', at: this.#clock.now(), key, pipeline: plan.name };
    if (!parent) created.input = origin.input;
    const held = this.#hold(id, createJob(created, origin), plan, placement, parent);
    held.events.push(created);
    this.#room.enter(parent !== undefined);
    return held;
  }

  #attach(id: number, plan: RunnablePlan, placement: Placement, origin: Origin, parent: Parent): Promise<void> {
    const loading = this.#loadChild(id, plan, placement, origin, parent).catch((error) => this.#crash(error));
    this.#loading.set(id, loading);
    return loading;
  }

  async #loadChild(
    id: number,
    plan: RunnablePlan,
    placement: Placement,
    origin: Origin,
    parent: Parent,
  ): Promise<void> {
    this.#room.enter(true);
    const { events, version, bytes } = await this.options.journal.load(id);
    this.#loading.delete(id);
    const held = this.#hold(id, restoreJob(events, origin), plan, placement, parent);
    held.version = version;
    this.reweigh(held, bytes);
    // The parent may have given it up while it loaded.
    const fan = parent.block.open?.fan;
    const wanted = fan?.running.has(parent.index) && fan.children[parent.index] === id;
    const added = this.apply(held, { type: wanted ? 'resume' : 'cancel' });
    // It had ended already, unheard by a parent that had given it up.
    if (added.length === 0 && held.job.end) this.#ended(held);
  }

  #hold(id: number, job: Job, plan: RunnablePlan, placement: Placement, parent: Parent | undefined): HeldJob {
    const held = new HeldJob(this, id, job, plan, placement, parent, stepPrefix(plan.name, this.options.plan.name));
    this.#held.set(id, held);
    return held;
  }

  #ended(held: HeldJob): void {
    const { parent, job, placement } = held;
    held.alarm?.clear();
    this.#cramped.delete(held);
    this.#committer.afterCommit(() => {
      if (!parent) this.options.onEnded(job, placement.position as number, held.bytes);
      this.#release(held);
    });
    if (parent)
      this.apply(parent.held, {
        type: 'reportItem',
        block: parent.block,
        index: parent.index,
        childId: held.id,
        child: job,
      });
  }

  #release(held: HeldJob): void {
    this.reweigh(held, 0);
    this.#held.delete(held.id);
    this.#room.leave(held.parent !== undefined);
  }

  #easeCramp(): void {
    const [next] = this.#cramped;
    if (!next || this.#room.forChildren <= 0) return;
    this.#cramped.delete(next);
    this.#wakeAfterCommit(next);
  }

  /** Jobs that are due come before new ones, one load at a time so that their size is known. */
  #fillRoom(): void {
    this.#room.resize(this.#dispatcher.gates);
    this.#easeCramp();
    if (!this.#unparking) this.#unpark().catch((error) => this.#crash(error));
  }

  async #unpark(): Promise<void> {
    this.#unparking = true;
    while (this.hasRoom) {
      const id = this.#parking.takeDue();
      if (id === undefined) break;
      await this.resume(id);
    }
    this.#unparking = false;
    this.options.onRoom();
  }

  #crash(error: unknown): void {
    if (this.#state === 'stopped') return;
    this.stop();
    this.options.onCrash(error);
  }
}
