import type { JobEvent } from '../core/events.js';
import type { Job } from '../core/job.js';
import { type Transition, transitionsOf } from '../core/transition.js';
import type { OutboxWrite, Placement } from '../store/journal.js';
import type { Work } from './action.js';
import type { Committer } from './committer.js';
import type { HeldJob } from './held-job.js';
import type { Program } from './line.js';

/** A change of a job's or task's status, as it is being decided. Read the job at once: it moves on. */
export interface Sighting {
  transition: Transition<Work>;
  event: JobEvent;
  /** Grows with each transition of this job, and has gaps. */
  sequence: number;
  job: Job;
  parent: Job | undefined;
  placement: Placement;
  program: Program;
  /** Puts a message into the transition's own commit. */
  send(message: Omit<OutboxWrite, 'jobId'>): void;
  /** Runs once the transition is on disk. */
  afterCommit(consequence: () => void): void;
}

export interface Observer {
  /** Called whenever a server's node has joined the store, before it decides anything. */
  prepare?(): Promise<void>;
  /** Finding transitions has a cost, so they are found only for the programs that someone watches. */
  watches(program: Program): boolean;
  see(sighting: Sighting): void;
}

/** More transitions than this come of one event only where a job ends inside as many open steps. */
const sequencesPerEvent = 1000;

/** Gives the `witness` for a job's decision, unless nobody watches. */
export function witnessFor(
  observers: readonly Observer[],
  committer: Committer,
  held: HeldJob,
  excuse?: (error: unknown) => unknown,
) {
  const { program } = held.family.line;
  if (observers.length === 0 || !observers.some((observer) => observer.watches(program))) return undefined;
  const watching = observers.filter((observer) => observer.watches(program));
  const send: Sighting['send'] = (message) => void committer.extras.outbox.push({ ...message, jobId: held.id });
  const afterCommit: Sighting['afterCommit'] = (consequence) =>
    committer.afterCommit(() => held.family.namesake === undefined && consequence());
  return (event: JobEvent) => {
    const transitions = transitionsOf(held.plan, held.job, event);
    return () => {
      const { job, placement } = held;
      const parent = held.parent?.held.job;
      for (const [index, transition] of transitions.entries()) {
        const sequence = (job.eventCount - 1) * sequencesPerEvent + index + 1;
        const sighting = { transition, event, sequence, job, parent, placement, program, send, afterCommit };
        for (const observer of watching) {
          try {
            observer.see(sighting);
          } catch (error) {
            // The transition stands, and the other observers hear of it.
            if (!excuse) throw error;
            excuse(error);
          }
        }
      }
    };
  };
}
