import type { Refused } from '../engine/message.js';

/** A request that is refused. The status is the one that HTTP has for it. */
export class Problem extends Error {
  override readonly name = 'Problem';

  /** @param code A stable name for the kind of refusal. */
  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
    readonly details?: Record<string, unknown>,
  ) {
    super(message);
  }
}

const statuses = { unknown: 404, unavailable: 503, stale: 409, conflict: 409, repeat: 409, ignored: 409 };

export function problemOf({ code, message }: Refused): Problem {
  return new Problem(statuses[code], code, message);
}
