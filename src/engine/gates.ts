import { Gate, type GateHost } from '../services/gate.js';
import type { Service } from '../services/service.js';
import type { Journal } from '../store/journal.js';
import type { Committer } from './committer.js';

export interface GatesOptions extends Pick<GateHost, 'clock' | 'notice' | 'hopeless'> {
  journal: Journal;
  committer: Committer;
  crash(error: unknown): void;
}

/** One gate for each service, whichever pipelines call it. */
export class Gates implements Iterable<Gate> {
  inFlight = 0;
  closed = false;
  readonly #gates = new Map<Service, Gate>();
  #onQuiet: (() => void) | undefined;

  constructor(private readonly options: GatesOptions) {}

  [Symbol.iterator](): Iterator<Gate> {
    return this.#gates.values();
  }

  /** None until the service is first called. */
  find(service: Service): Gate | undefined {
    return this.#gates.get(service);
  }

  /** The service's limits or its allowance have changed. */
  retune(service: Service): void {
    this.find(service)?.retune();
    // Rooms are resized after a commit.
    this.options.committer.request();
  }

  of(service: Service): Gate {
    let gate = this.#gates.get(service);
    if (gate) return gate;
    const { clock, notice, hopeless, journal, committer, crash } = this.options;
    gate = new Gate(service, {
      clock,
      notice(message) {
        notice(message);
        // Rooms are resized after a commit, and a paused service causes none.
        committer.request();
      },
      hopeless,
      lapsed: () => journal.leased === false,
      earlierUsage: (name) =>
        journal.usage(name, clock.now()).catch((error) => {
          crash(error);
          return [];
        }),
      recordUsage(usage) {
        committer.extras.usage.push(usage);
        committer.request();
      },
    });
    this.#gates.set(service, gate);
    return gate;
  }

  landed(): void {
    if (--this.inFlight === 0) this.#onQuiet?.();
  }

  /** Sends nothing more, and resolves when no call is in flight. */
  close(): Promise<void> {
    this.closed = true;
    for (const gate of this) gate.close();
    return new Promise((resolve) => {
      this.#onQuiet = resolve;
      if (this.inFlight === 0) resolve();
    });
  }
}
