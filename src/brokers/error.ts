/**
 * - `unavailable`: the broker cannot be reached, or is not ready;
 * - `missing`: there is no such topic, queue or exchange;
 * - `unroutable`: no queue is bound to take the message;
 * - `denied`: the login, a certificate or a permission is not accepted;
 * - `too-large`: the message is over a limit;
 * - `refused`: the broker will not do this for another reason;
 * - `skipped`: records were deleted before they were read;
 * - `handler`: the consumer's own handler threw.
 */
export type BrokerErrorCode =
  'unavailable' | 'missing' | 'unroutable' | 'denied' | 'too-large' | 'refused' | 'skipped' | 'handler';

// A topic or queue is often made by the service that reads it, which may not have started yet.
const passingCodes = new Set<BrokerErrorCode>(['unavailable', 'missing', 'unroutable', 'handler']);

/** It has no `cause`, as the libraries' errors may hold credentials and records. */
export class BrokerError extends Error {
  override readonly name = 'BrokerError';
  /** Whether the same request may succeed later. */
  readonly passing: boolean;

  constructor(
    readonly code: BrokerErrorCode,
    message: string,
  ) {
    super(message);
    this.passing = passingCodes.has(code);
  }
}
