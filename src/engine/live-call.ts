import type { Cause, Created } from '../core/events.js';
import type { Clock } from '../services/clock.js';
import type { Outcome } from '../services/service.js';
import type { Blobs } from '../store/blobs.js';
import type { CatalogWriter } from '../store/catalog/record.js';
import type { Pins, PinsAt } from '../store/pins.js';
import { formatDuration } from '../value/duration.js';
import type { Json } from '../value/json.js';
import type { Scope } from '../value/scope.js';
import type { Call, ItemOutcomes, Work } from './action.js';

export interface CallHost {
  readonly clock: Clock;
  readonly blobs: Blobs;
  readonly catalog?: CatalogWriter | undefined;
  readonly pinsAt?: PinsAt | undefined;
  /** A call was sent, or has ended with or without an outcome. */
  sent(work: Work): void;
  landed(work: Work, ms: number): void;
  causeOf(error: unknown): Cause;
  crash(error: unknown): void;
}

export interface Content {
  request: unknown;
  scope: Scope;
  key: string;
  /** Of the job that was submitted. A batched call has none. */
  created?: Created;
}

/** One call in flight. It ends once: by its outcome, its timeout or an abort. */
export class LiveCall implements Call {
  key = '';
  scope!: Scope;
  progress: string | undefined;
  #created: Created | undefined;
  readonly #startedAt: number;
  #ended = false;
  #aborted = false;
  #controller: AbortController | undefined;
  #listener: (() => void) | undefined;
  #cancelTimeout: (() => void) | undefined;

  constructor(
    private readonly host: CallHost,
    private readonly work: Work,
    readonly address: string | undefined,
    readonly handle: Json | undefined,
    readonly note: Json | undefined,
    private readonly report: (outcome: Outcome | ItemOutcomes) => void,
  ) {
    this.#startedAt = host.clock.elapsed();
  }

  get blobs(): Blobs {
    return this.host.blobs;
  }

  get catalog(): CatalogWriter | undefined {
    return this.host.catalog;
  }

  get pins(): Pins | undefined {
    return this.host.pinsAt?.(this.#created?.at ?? this.scope.clock);
  }

  get trace(): Call['trace'] {
    return this.#created?.trace;
  }

  /** Made on demand, as it costs several microseconds. */
  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.#aborted) this.#controller.abort();
    return this.#controller.signal;
  }

  onAbort(listener: () => void): void {
    if (this.#aborted) listener();
    else this.#listener = listener;
  }

  heartbeat(progress?: string): void {
    if (this.#ended) return;
    this.progress = progress;
    this.#cancelTimeout?.();
    this.#cancelTimeout = this.host.clock.after(this.work.timeoutMs, () => this.#timeOut());
  }

  make(content: () => Content): void {
    this.host.sent(this.work);
    this.heartbeat();
    let sent: Promise<Outcome | ItemOutcomes>;
    try {
      const { request, scope, key, created } = content();
      this.#created = created;
      this.key = key;
      this.scope = scope;
      sent = this.work.action.send(request, this);
    } catch (error) {
      sent = Promise.reject(error);
    }
    sent.then(
      (outcome) => this.#finish(outcome),
      (error) => {
        try {
          if (!this.#ended) this.#finish({ type: 'fail', error: this.host.causeOf(error), divisible: true });
        } catch (fatal) {
          this.host.crash(fatal);
        }
      },
    );
  }

  abort(): void {
    if (!this.#end()) return;
    this.#aborted = true;
    this.#listener?.();
    this.#controller?.abort();
  }

  #timeOut(): void {
    this.abort();
    const message = `timed out: no answer within ${formatDuration(this.work.timeoutMs)}`;
    this.#tell({ type: 'trouble', kind: 'timeout', error: { code: 'timeout', message } });
  }

  #finish(outcome: Outcome | ItemOutcomes): void {
    if (this.#end()) this.#tell(outcome);
  }

  #tell(outcome: Outcome | ItemOutcomes): void {
    try {
      this.report(outcome);
    } catch (error) {
      this.host.crash(error);
    }
  }

  #end(): boolean {
    if (this.#ended) return false;
    this.#ended = true;
    this.#cancelTimeout?.();
    this.host.landed(this.work, this.host.clock.elapsed() - this.#startedAt);
    return true;
  }
}
