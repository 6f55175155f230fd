/** The store cannot be used as it is. The message says what to do. */
export class StoreError extends Error {
  override readonly name = 'StoreError';
}

/** Whether an error is the disk's or the store's, and so no one job's. */
export function isStoreTrouble(error: unknown): boolean {
  const { code = '' } = Object(error) as { code?: string };
  return (
    error instanceof StoreError ||
    /^(?:SQLITE_(?:FULL|IOERR|CANTOPEN)|(?:ENOSPC|EDQUOT|EFBIG|EIO|EROFS|EMFILE)$)/.test(code)
  );
}
