import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../value/fault.js';
import { BrokerError } from './error.js';

export interface Subscription {
  /**
   * Resolves once nothing published from now on can be missed. Rejects if trouble that will not pass comes first, such
   * as a wrong password; the subscription keeps trying until it is closed all the same.
   */
  readonly ready: Promise<void>;
  /** Since when it has been reading without trouble from the broker. Infinity while it is not. */
  readingSince(): number;
  /** Takes no more messages, waits for running handlers, and acknowledges what they finished. */
  close(): Promise<void>;
}

export type OnTrouble = (error: BrokerError) => void;

export interface Supervisor {
  /** Aborted by `close`. */
  readonly signal: AbortSignal;
  ready(): void;
  report(error: unknown): void;
}

/** Ends early, and quietly, if `signal` is aborted. */
export const pause = (ms: number, signal?: AbortSignal): Promise<void> =>
  sleep(ms, undefined, { signal }).catch(() => {});

export const retryDelayMs = (failures: number): number => Math.min(50 * 2 ** failures, 2000);

/** Runs one session after another until closed. A session lasts as long as its connection does. */
export function subscribe(
  session: (supervisor: Supervisor) => Promise<void>,
  explain: (error: unknown) => BrokerError,
  onTrouble: OnTrouble | undefined,
): Subscription {
  const closing = new AbortController();
  const { signal } = closing;
  let failures = 0;
  let readingSince = Number.POSITIVE_INFINITY;
  let settle = { resolve: () => {}, reject: (_error: BrokerError) => {} };
  const ready = new Promise<void>((resolve, reject) => {
    settle = { resolve, reject };
  });
  // Not every caller waits for it.
  ready.catch(() => {});
  const supervisor: Supervisor = {
    signal,
    ready() {
      failures = 0;
      readingSince = Math.min(readingSince, Date.now());
      settle.resolve();
    },
    report(error) {
      const trouble = explain(error);
      if (trouble.code !== 'handler' && trouble.code !== 'skipped') readingSince = Number.POSITIVE_INFINITY;
      if (!trouble.passing && trouble.code !== 'skipped') settle.reject(trouble);
      if (!signal.aborted) onTrouble?.(trouble);
    },
  };
  const running = (async () => {
    while (!signal.aborted) {
      await session(supervisor).catch(supervisor.report);
      await pause(retryDelayMs(failures++), signal);
    }
    settle.reject(new BrokerError('unavailable', 'the subscription was closed'));
  })();
  return {
    ready,
    readingSince: () => readingSince,
    close() {
      closing.abort();
      return running;
    },
  };
}

/** Repeats `handle` until it resolves, since skipping a message would lose it. Gives false if `signal` comes first. */
export async function insist(handle: () => unknown, signal: AbortSignal, report: OnTrouble): Promise<boolean> {
  for (let failures = 0; !signal.aborted; failures++) {
    try {
      await handle();
      return true;
    } catch (error) {
      report(new BrokerError('handler', messageOf(error)));
      await pause(retryDelayMs(failures), signal);
    }
  }
  return false;
}

/** A part of a session's life, which ends at the first call of `end` or with its parent. */
export class Span {
  readonly #controller = new AbortController();
  readonly signal: AbortSignal = this.#controller.signal;
  readonly ended = new Promise<undefined>((resolve) => this.signal.addEventListener('abort', () => resolve(undefined)));
  /** What ended it, if that was an error. */
  error: unknown;

  constructor(parent: AbortSignal) {
    setMaxListeners(0, this.signal);
    if (parent.aborted) this.end();
    const follow = () => this.end();
    parent.addEventListener('abort', follow);
    this.ended.then(() => parent.removeEventListener('abort', follow));
  }

  readonly end = (error?: unknown): void => {
    if (this.signal.aborted) return;
    this.error = error;
    this.#controller.abort();
  };
}
