import { createHmac, hash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { rm, stat } from 'node:fs/promises';
import type { Readable } from 'node:stream';
import * as s3 from '@aws-sdk/client-s3';
import { Upload } from '@aws-sdk/lib-storage';
import { Fault, messageOf } from '../value/fault.js';
import { type BlobStore, type ByteRange, isBlobKey, type OpenBlob } from './blobs.js';
import type { Database } from './database.js';
import { connectS3, type S3Settings } from './s3.js';
import { StoreError } from './store-error.js';

const partBytesMin = 16 * 1024 * 1024;
const partsMax = 10_000;
const maxAttempts = 6;
/** An upload in parts that began this long before a sweep's limit is no longer under way. */
const uploadMsMax = 24 * 3_600_000;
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
  const client = await connectS3(settings, { maxAttempts, connectionTimeout: 10_000, socketTimeout: 60_000 });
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
    const partSize = Math.max(partBytesMin, Math.ceil((await stat(path)).size / partsMax));
    const file = createReadStream(path, { highWaterMark: 1024 * 1024 });
    const params = { ...this.#place(key), Body: file };
    await new Upload({ client: this.client, params, partSize, queueSize: 2 }).done().finally(() => file.destroy());
    await rm(path);
  }

  async open(key: string): Promise<OpenBlob> {
    const found = isBlobKey(key) ? await this.#head(key) : undefined;
    const size = found?.ContentLength ?? 0;
    if (found) return { size, read: (range) => this.#read(key, size, range) };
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
    await this.#abortUploads(spareFrom - uploadMsMax).catch((error) => {
      // It takes permissions of its own, and a lifecycle rule may do the same.
      if (![403, 501].includes(error.$metadata?.httpStatusCode)) throw error;
    });
  }

  /** The parts that a crash leaves are in no listing of objects, and are charged for until they are given up. */
  async #abortUploads(before: number): Promise<void> {
    const { client, bucket: Bucket, prefix: Prefix } = this;
    let page: s3.ListMultipartUploadsOutput | undefined;
    do {
      const after = { KeyMarker: page?.NextKeyMarker, UploadIdMarker: page?.NextUploadIdMarker };
      page = await client.send(new s3.ListMultipartUploadsCommand({ Bucket, Prefix, ...after }));
      for (const { Key, UploadId, Initiated } of page.Uploads ?? []) {
        if ((Initiated?.getTime() ?? Date.now()) >= before) continue;
        await client
          .send(new s3.AbortMultipartUploadCommand({ Bucket, Key, UploadId }))
          .catch((error) => (error instanceof s3.NoSuchUpload ? undefined : Promise.reject(error)));
      }
    } while (page.IsTruncated);
  }

  /** The SDK tries again only until a reply begins, and drops the connection of a reader that pauses. */
  async *#read(
    key: string,
    size: number,
    { start, end }: ByteRange = { start: 0, end: size },
  ): AsyncGenerator<Uint8Array> {
    for (let at = start, failures = 0; at < end; ) {
      // Only a whole object is checked against its checksum.
      const part = end - at < size && { Range: `bytes=${at}-${end - 1}` };
      const { Body } = await this.client.send(new s3.GetObjectCommand({ ...this.#place(key), ...part }));
      try {
        for await (const chunk of Body as Readable) {
          at += chunk.length;
          failures = 0;
          yield chunk;
        }
        return;
      } catch (error) {
        if (at >= end || ++failures >= maxAttempts) throw error;
      }
    }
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
