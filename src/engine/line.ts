import { nodesOf } from '../core/plan.js';
import type { Blobs } from '../store/blobs.js';
import type { CatalogWriter } from '../store/catalog/record.js';
import type { PinsAt } from '../store/pins.js';
import type { RunnablePlan } from './action.js';
import { Dispatcher, type DispatcherParts } from './dispatcher.js';
import type { HeldJob } from './held-job.js';
import { Room } from './room.js';
import { Tally } from './tally.js';

/** One version of one tenant's pipeline, as the engine needs it. */
export interface Program {
  /** The store's number for it. */
  readonly id: number;
  readonly tenant: string;
  readonly plan: RunnablePlan;
  readonly blobs: Blobs;
  readonly catalog?: CatalogWriter | undefined;
  readonly pinsAt?: PinsAt | undefined;
  /** Why it cannot run here. Its jobs then stay as they are, and its plan is empty. */
  readonly broken?: string | undefined;
  /** It is a run's, so a server only shows its jobs. */
  readonly ofRun?: boolean | undefined;
  /** The batch whose spare results its calls may use. */
  readonly sparesOf?: number | undefined;
}

/** A program at work. Each has a room of its own, so one pipeline's backlog holds up no other. */
export class Line {
  /** It has steps that await messages. */
  readonly listens: boolean;
  /** Its jobs begin by waiting for a worker, which takes no room. */
  readonly beginsAtQueue: boolean;
  readonly tally: Tally;
  readonly dispatcher: Dispatcher;
  /** Parents that would start more children, given room. */
  readonly cramped = new Set<HeldJob>();

  constructor(
    readonly program: Program,
    parts: DispatcherParts,
    readonly room = new Room(program.plan),
  ) {
    this.listens = awaitingStepOf(program.plan) !== undefined;
    const [first] = program.plan.steps;
    this.beginsAtQueue = first?.kind === 'action' && first.awaits?.direct === true && !first.when;
    this.tally = new Tally(program.plan);
    this.dispatcher = new Dispatcher(parts, program, this.tally);
  }
}

/** The first step that awaits a message from outside, which only a server can bring. */
export function awaitingStepOf(plan: RunnablePlan): string | undefined {
  for (const { node } of nodesOf(plan)) {
    if ((node.kind === 'action' && node.awaits) || (node.kind === 'wait' && node.signal)) return node.id;
  }
  return undefined;
}
