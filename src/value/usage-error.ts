/** A run, server or command cannot start as it was asked for. No call has been made. */
export class UsageError extends Error {
  override readonly name = 'UsageError';
}
