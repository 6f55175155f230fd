import { taskKey } from '../core/key.js';
import type { Observer, Sighting } from '../engine/observer.js';
import { storable } from '../store/sql.js';
import type { Hub } from './hub.js';
import type { Version } from './pipelines.js';
import { timeOf } from './views.js';

/** A node with listeners says so this often, and the others pass their events on for a few times as long. */
const watchingMs = 2000;
const forwardingMs = 3 * watchingMs;
const gatherMs = 20;
/** PostgreSQL takes less than 8000 bytes in a notification, and quoting may double a bell's length. */
const bellBytesMax = 3800;

export interface LiveEvent {
  type: string;
  timestamp: string;
  sequence: number;
  job: string;
  pipeline: string;
  tenant: string;
  batch?: number | undefined;
  parent?: string | undefined;
  task?: string | undefined;
  step?: string | undefined;
}

type Listener = (events: readonly LiveEvent[]) => void;

/** Changes of status on any node, once they are on disk. Nothing is kept, and with no listener nothing is done. */
export class Live implements Observer {
  readonly #listeners = new Set<Listener>();
  #gathered: LiveEvent[] = [];
  #forwardsUntil = 0;
  #announcing: NodeJS.Timeout | undefined;

  constructor(private readonly hub: Hub) {
    hub.observers.push(this);
    hub.bells.on('watching', () => {
      this.#forwardsUntil = Date.now() + forwardingMs;
    });
    hub.bells.on('events', (text) => this.#tell(JSON.parse(text as string)));
  }

  /** Gives the way to stop. */
  listen(listener: Listener): () => void {
    const { database } = this.hub;
    this.#listeners.add(listener);
    if (database.shared && !this.#announcing) {
      database.ring('watching');
      this.#announcing = setInterval(() => database.ring('watching'), watchingMs);
    }
    return () => {
      this.#listeners.delete(listener);
      if (this.#listeners.size > 0) return;
      clearInterval(this.#announcing);
      this.#announcing = undefined;
    };
  }

  watches(): boolean {
    return this.#listeners.size > 0 || (this.#forwardsUntil > 0 && Date.now() < this.#forwardsUntil);
  }

  see({ transition, event, sequence, job, parent, placement, program, afterCommit }: Sighting): void {
    const task = transition.of === 'task' ? transition.task : undefined;
    if (transition.of === 'task' && transition.quiet) return;
    const seen = {
      type: transition.of === 'task' ? `task.${transition.task.status}` : `job.${transition.status}`,
      ...{ timestamp: timeOf(event.at) as string, sequence, job: job.key },
      ...{ pipeline: (program as Version).definition.name, tenant: program.tenant, batch: placement.batchId },
      ...{ parent: parent?.key, task: task && taskKey(job.key, task.id), step: task && storable(task.step) },
    };
    afterCommit(() => {
      if (this.#gathered.push(seen) === 1) setTimeout(() => this.#flush(), gatherMs).unref();
    });
  }

  #flush(): void {
    const events = this.#gathered;
    this.#gathered = [];
    this.#tell(events);
    if (Date.now() >= this.#forwardsUntil) return;
    const texts: string[] = [];
    let bytes = 0;
    const ring = () => this.hub.database.ring(`events\n[${texts.splice(0).join(',')}]`);
    for (const event of events) {
      const text = JSON.stringify(event);
      const own = Buffer.byteLength(text) + 1;
      if (bytes + own > bellBytesMax) {
        ring();
        bytes = 0;
      }
      texts.push(text);
      bytes += own;
    }
    ring();
  }

  #tell(events: readonly LiveEvent[]): void {
    for (const listener of this.#listeners) listener(events);
  }
}
