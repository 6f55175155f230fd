import type { S3Client } from '@aws-sdk/client-s3';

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

export async function connectS3(
  settings: S3Settings,
  { maxAttempts, ...timeouts }: { maxAttempts: number; connectionTimeout?: number; socketTimeout?: number },
): Promise<S3Client> {
  const { endpoint, region, forcePathStyle, accessKeyId, secretAccessKey, sessionToken } = settings;
  const { env } = process;
  // It is about later versions of the SDK than the one that is pinned, so users could do nothing about it.
  env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
  const { S3Client } = await import('@aws-sdk/client-s3');
  const elsewhere = Boolean(endpoint ?? env.AWS_ENDPOINT_URL_S3 ?? env.AWS_ENDPOINT_URL);
  // The SDK allows 50, and counts the wait for one of them as a failure to connect.
  const agent = { maxSockets: Number.POSITIVE_INFINITY };
  return new S3Client({
    ...(endpoint && { endpoint }),
    ...(accessKeyId &&
      secretAccessKey && { credentials: { accessKeyId, secretAccessKey, ...(sessionToken && { sessionToken }) } }),
    // A bucket in another region redirects to it.
    region: region || env.AWS_REGION || env.AWS_DEFAULT_REGION || 'us-east-1',
    followRegionRedirects: true,
    forcePathStyle: forcePathStyle ?? elsewhere,
    // Not every other server knows Amazon's trailing checksums.
    ...(elsewhere && { requestChecksumCalculation: 'WHEN_REQUIRED', responseChecksumValidation: 'WHEN_REQUIRED' }),
    maxAttempts,
    requestHandler: { ...timeouts, httpAgent: agent, httpsAgent: agent },
  });
}
