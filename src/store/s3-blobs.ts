import { createHmac, hash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { rm } from 'node:fs/promises';
import type { Readable } from 'node:stream';
import * as s3 from '@aws-sdk/client-s3';
import { Upload } from '@aws-sdk/lib-storage';
import { Fault, messageOf } from '../value/fault.js';
import { type BlobStore, type ByteRange, isBlobKey, type OpenBlob } from './blobs.js';
import type { Database } from './database.js';
import { connectS3, type S3Settings } from './s3.js';
import { StoreError } from './store-error.js';

/** S3 takes 10,000 parts, so this allows 160 GiB. */
const partBytes = 16 * 1024 * 1024;
/** S3 keeps times to the second. */
const timeGrainMs = 1000;

export interface BucketSettings extends S3Settings {
  bucket: string;
  prefix?: string | undefined;
}

/** Gives the way to each tenant's blobs in a bucket. */
export async function openBucket(
  settings: BucketSettings,
  database: Database,
  onNotice?: (message: string) => void,
): Promise<Database['blobsOf']> {
  const { bucket, prefix = '' } = settings;
  const requestHandler = { connectionTimeout: 10_000, socketTimeout: 60_000 };
  const client = await connectS3(settings, { maxAttempts: 6, requestHandler });
  // By the store's secret, so that stores which share a bucket do not sweep each other's blobs.
  const named = (what: string) =>
    prefix + createHmac('sha256', database.secret).update(what).digest('hex').slice(0, 32);
  const deed = { Bucket: bucket, Key: `${named('owner')}.owner` };
  const fingerprint = await database.fingerprint();
  const owns = () => claim(client, deed, fingerprint);
  const owned = await owns().catch((error) => {
    throw new StoreError(`cannot use the bucket ${bucket} for blobs: ${messageOf(error) || error.code}`);
  });
  if (!owned) {
    onNotice?.(
      `this store is a copy, so it deletes no blob in ${bucket}; if it has taken the original's place, delete ${deed.Key} there`,
    );
  }
  const ownBlobsOf = database.blobsOf.bind(database);
  return async (tenant) =>
    new S3Blobs(client, bucket, `${named(`blobs of ${tenant}`)}/`, await ownBlobsOf(tenant), owns);
}

/** Whether the deed names this store. Where there is none, it is made out to this one. */
async function claim(
  client: s3.S3Client,
  deed: { Bucket: string; Key: string },
  fingerprint: string,
): Promise<boolean> {
  try {
    return (await (await client.send(new s3.GetObjectCommand(deed))).Body?.transformToString()) === fingerprint;
  } catch (error) {
    if (!(error instanceof s3.NoSuchKey)) throw error;
  }
  // Some servers would make a missing bucket at the first write.
  await client.send(new s3.HeadBucketCommand({ Bucket: deed.Bucket }));
  await client.send(new s3.PutObjectCommand({ ...deed, Body: fingerprint }));
  return true;
}

class S3Blobs implements BlobStore {
  readonly scratch: string;

  /**
   * @param earlier The store's own blobs, from before there was a bucket.
   * @param owns A copy of a store does not know which blobs the original uses, so it must delete none.
   */
  constructor(
    private readonly client: s3.S3Client,
    private readonly bucket: string,
    private readonly prefix: string,
    private readonly earlier: BlobStore,
    private readonly owns: () => Promise<boolean>,
  ) {
    this.scratch = earlier.scratch;
  }

  async put(bytes: Uint8Array): Promise<string> {
    const key = hash('sha256', bytes);
    await this.client.send(new s3.PutObjectCommand({ ...this.#place(key), Body: bytes }));
    return key;
  }

  async putFile(path: string, key: string): Promise<void> {
    const file = createReadStream(path, { highWaterMark: 1024 * 1024 });
    const params = { ...this.#place(key), Body: file };
    await new Upload({ client: this.client, params, partSize: partBytes, queueSize: 2 })
      .done()
      .finally(() => file.destroy());
    await rm(path);
  }

  async open(key: string): Promise<OpenBlob> {
    const found = isBlobKey(key) ? await this.#head(key) : undefined;
    if (found) return { size: found.ContentLength ?? 0, read: (range) => this.#read(key, range) };
    return this.earlier.open(key).catch((error) => {
      throw error instanceof Fault ? new Fault('blob', 'the document names a blob that is not in the bucket') : error;
    });
  }

  async keepOnly(inUse: (key: string) => boolean | Promise<boolean>, spareFrom = Infinity): Promise<void> {
    const { client, bucket, prefix } = this;
    await this.earlier.keepOnly(inUse, spareFrom === Infinity ? undefined : spareFrom);
    if (!(await this.owns())) return;
    const isOld = (stored: Date | undefined) => stored !== undefined && stored.getTime() + timeGrainMs <= spareFrom;
    for await (const page of s3.paginateListObjectsV2({ client }, { Bucket: bucket, Prefix: prefix })) {
      for (const { Key = '', LastModified } of page.Contents ?? []) {
        const key = Key.slice(prefix.length);
        if (!isBlobKey(key) || !isOld(LastModified) || (await inUse(key))) continue;
        // The time is read again, so that a put during the question spares the blob.
        if (isOld((await this.#head(key))?.LastModified))
          await client.send(new s3.DeleteObjectCommand(this.#place(key)));
      }
    }
  }

  async *#read(key: string, range?: ByteRange): AsyncGenerator<Uint8Array> {
    const part = range && { Range: `bytes=${range.start}-${range.end - 1}` };
    const { Body } = await this.client.send(new s3.GetObjectCommand({ ...this.#place(key), ...part }));
    yield* Body as Readable;
  }

  #head(key: string): Promise<s3.HeadObjectOutput | undefined> {
    return this.client
      .send(new s3.HeadObjectCommand(this.#place(key)))
      .catch((error) => (error instanceof s3.NotFound ? undefined : Promise.reject(error)));
  }

  #place(key: string) {
    return { Bucket: this.bucket, Key: this.prefix + key };
  }
}
