import type { AddressGuard } from '../http/guard.js';

/** How to reach S3. What is left out comes from the AWS SDK's usual sources, such as `AWS_ACCESS_KEY_ID`. */
export interface S3Settings {
  /** For a server other than Amazon's. */
  endpoint?: string | undefined;
  region?: string | undefined;
  /** Default: true with an endpoint. */
  forcePathStyle?: boolean | undefined;
  accessKeyId?: string | undefined;
  secretAccessKey?: string | undefined;
  sessionToken?: string | undefined;
}

/** What the operator lets a pipeline reach. */
export interface Access {
  guard: AddressGuard;
  s3: S3Settings;
  /** The definition is not the operator's own. It reads no local file, and of S3 only what is allowed. */
  restricted: boolean;
}
