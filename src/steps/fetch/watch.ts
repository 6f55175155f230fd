import type { Cause } from '../../core/events.js';
import type { Call } from '../../engine/action.js';
import { formatDuration } from '../../value/duration.js';
import { formatBytes } from '../../value/limits.js';

const tickMsMax = 500;

/** Times one attempt at a download, and reports its progress by heartbeats. */
export class Watch {
  /** Set once time has run out. */
  expired: Cause | undefined;
  readonly #controller = new AbortController();
  readonly #timer: NodeJS.Timeout;
  readonly #startedAt = performance.now();
  #progress: [verb: string, bytes: number, of: number | undefined] | undefined;
  #awaitsSource = false;
  /** Counted in ticks, so that a busy process does not take its own delay for the source's. */
  #silentMs = 0;

  constructor(call: Call, timeoutMs: number, stallMs: number) {
    const tickMs = Math.min(tickMsMax, stallMs / 4, timeoutMs / 4);
    call.onAbort(() => this.end());
    this.#timer = setInterval(() => {
      const [verb, bytes = 0, of] = this.#progress ?? [];
      call.heartbeat(verb && `${verb} ${formatBytes(bytes)}${of === undefined ? '' : ` of ${formatBytes(of)}`}`);
      if (this.#awaitsSource && this.#silentMs >= stallMs)
        this.#expire('fetch.stalled', `the source stalled: it sent nothing for ${formatDuration(stallMs)} (stall)`);
      else if (performance.now() - this.#startedAt >= timeoutMs)
        this.#expire('timeout', `timed out: the file was not fetched within ${formatDuration(timeoutMs)}`);
      this.#silentMs += tickMs;
    }, tickMs);
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  awaitSource(): void {
    this.#awaitsSource = true;
    this.#silentMs = 0;
  }

  leaveSource(): void {
    this.#awaitsSource = false;
  }

  advance(verb: string, bytes: number, of?: number): void {
    this.#progress = [verb, bytes, of];
    this.#silentMs = 0;
  }

  /** Also closes whatever the source still has open. */
  end(): void {
    clearInterval(this.#timer);
    this.#controller.abort();
  }

  #expire(code: string, message: string): void {
    this.expired = { code, message };
    this.end();
  }
}
