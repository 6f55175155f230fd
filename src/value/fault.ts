/** Something wrong with one document or one reply. It fails that document and nothing else. */
export class Fault extends Error {
  override readonly name = 'Fault';

  /** @param code A stable name for the kind of cause, such as `expression` or `limit.nesting`. */
  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
