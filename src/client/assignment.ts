import { fromPlain } from '../value/plain.js';
import { encode } from './connection.js';
import { failureOf, type Handler, type TaskContext } from './handler.js';
import type { Failure, Report, Task } from './tasks.js';

/** A heartbeat is also how a worker learns of a cancel, so it comes this often under any lease. */
const beatMsMax = 5000;
const progressMsMin = 500;

/** A report, ready to be sent. */
export interface Letter {
  of: Assignment;
  type: Report['type'];
  text: string;
}

/** A task in a worker's hands. */
export class Assignment implements TaskContext {
  readonly key: string;
  /** Nothing more is to be said of it. */
  lost = false;
  #beatAt = Date.now();
  #beating = false;
  #progress: unknown;
  #controller: AbortController | undefined;

  constructor(readonly task: Task<unknown>) {
    this.key = task.idempotencyKey;
  }

  /** Made on demand, as it costs several microseconds. */
  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.lost) this.#controller.abort();
    return this.#controller.signal;
  }

  readonly heartbeat = (progress?: unknown): void => {
    // Copied here, so that a value which is not JSON is the handler's error.
    if (progress !== undefined) this.#progress = fromPlain(progress);
  };

  async run(handler: Handler<never>): Promise<Letter> {
    try {
      return this.letter({ type: 'complete', output: await handler(this.task.input as never, this) });
    } catch (error) {
      return this.failure(failureOf(error));
    }
  }

  /** A heartbeat, if one is due and the last has been answered. */
  beat(now: number): Letter | undefined {
    const progress = this.#progress;
    const everyMs = Math.min((this.task.leaseMs ?? Number.POSITIVE_INFINITY) / 3, beatMsMax);
    const dueAt = this.#beatAt + (progress === undefined ? everyMs : Math.min(everyMs, progressMsMin));
    if (this.lost || this.#beating || now < dueAt) return undefined;
    this.#beatAt = now;
    this.#beating = true;
    this.#progress = undefined;
    return this.letter({ type: 'heartbeat', progress });
  }

  answered(): void {
    this.#beating = false;
  }

  lose(): void {
    this.lost = true;
    this.#controller?.abort();
  }

  failure(failure: Failure): Letter {
    return this.letter({ type: 'fail', ...failure });
  }

  letter(report: Pick<Report, 'type'> & Record<string, unknown>): Letter {
    return { of: this, type: report.type, text: encode({ id: this.task.id, ...report }) };
  }
}
