import type { Readable } from 'node:stream';
import type { S3Client, S3ServiceException } from '@aws-sdk/client-s3';
import { describeStatus, failureOfConnection, failureOfStatus } from '../../http/failures.js';
import { notAllowed } from '../../http/guard.js';
import type { Outcome, Trouble } from '../../services/service.js';
import { connectS3, type S3Settings } from '../../store/s3.js';
import { Fault } from '../../value/fault.js';
import type { Access } from '../access.js';
import { lastSegment, type Source, sizeOfRest } from './source.js';

/** S3 answers these with 400 or 403, though no document is to blame. The SDK sets its clock after a skew. */
const troubleKinds: Record<string, Trouble['kind']> = {
  ExpiredToken: 'unauthorized',
  InvalidAccessKeyId: 'unauthorized',
  InvalidToken: 'unauthorized',
  SignatureDoesNotMatch: 'unauthorized',
  TokenRefreshRequired: 'unauthorized',
  RequestTimeTooSkewed: 'refused',
  RequestTimeout: 'error',
};

const clients = new WeakMap<S3Settings, S3Client>();

/** @param trusted The operator's own pipeline names the bucket. */
export function s3Source(url: string, { guard, s3 }: Access, trusted: boolean): Source {
  // As in the AWS command line, the key is not percent-encoded.
  const [, bucket, key] = /^s3:\/\/([\w.-]+)\/(.+)$/is.exec(url) ?? [];
  if (!bucket || !key?.isWellFormed()) throw new Fault('request', 'an S3 address is written s3://bucket/key');
  // Some servers and proxies resolve these, so the key would leave its prefix.
  if (/^\.+$/.test(bucket) || /(?:^|[/\\])\.\.?(?:[/\\]|$)/.test(key))
    throw new Fault('request', 'a segment of the S3 address is "." or ".."');
  if (!trusted && !guard.permitsObject(bucket, key))
    throw notAllowed(`this part of the bucket ${bucket} is not open to documents`, `s3://${bucket}/PREFIX`);

  const open: Source = async (resume, signal) => {
    const { GetObjectCommand } = await import('@aws-sdk/client-s3');
    // Retries are the engine's.
    const client = clients.get(s3) ?? (await connectS3(s3, { maxAttempts: 1 }));
    clients.set(s3, client);
    const rest = resume && { Range: `bytes=${resume.offset}-`, IfMatch: resume.validator };
    try {
      const command = new GetObjectCommand({ Bucket: bucket, Key: key, ...rest });
      const reply = await client.send(command, { abortSignal: signal });
      const body = (reply.Body as Readable).on('error', () => {});
      signal.addEventListener('abort', () => body.destroy(signal.reason));
      const size = resume ? sizeOfRest(reply.ContentRange, resume) : reply.ContentLength;
      if (!resume || (size !== undefined && reply.ETag === resume.validator)) {
        const labels = { mediaType: reply.ContentType, name: lastSegment(key) };
        return { ...labels, start: resume?.offset ?? 0, size, validator: reply.ETag, body };
      }
      body.destroy();
    } catch (error) {
      const status = (error as Partial<S3ServiceException>).$metadata?.httpStatusCode;
      if (!resume || (status !== 412 && status !== 416)) return failureOf(error as Error, status);
    }
    return open(undefined, signal);
  };
  return open;
}

function failureOf(error: Error, status: number | undefined): Outcome {
  if (error.name === 'CredentialsProviderError') {
    const message = 'there are no S3 credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE';
    return { type: 'fail', error: { code: 's3.credentials', message } };
  }
  if (status === undefined) return failureOfConnection({ error, sent: false }, (text) => text);
  const cause = { code: `s3.${error.name}`, message: `${describeStatus(status).message}: ${error.name}` };
  const kind = troubleKinds[error.name];
  return kind ? { type: 'trouble', kind, error: cause } : failureOfStatus(status, cause);
}
