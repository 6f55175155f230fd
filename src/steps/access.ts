import type { AddressGuard } from '../http/guard.js';
import type { S3Settings } from '../store/s3.js';

export type { S3Settings };

/** What the operator lets a pipeline reach. */
export interface Access {
  guard: AddressGuard;
  s3: S3Settings;
  /** The definition is not the operator's own. It reads no local file, and of S3 only what is allowed. */
  restricted: boolean;
}
