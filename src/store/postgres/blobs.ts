import { hash } from 'node:crypto';
import { open, rm } from 'node:fs/promises';
import { Fault } from '../../value/fault.js';
import { type BlobStore, type ByteRange, isBlobKey, type OpenBlob, sweepFolder } from '../blobs.js';
import { lock, rows, type Sql, type Steps, sql } from '../sql.js';

const chunkBytes = 1024 * 1024;
const keysPerPage = 1000;

type ReadChunk = (start: number, length: number) => Promise<Uint8Array>;

/** One tenant's blobs as rows. No transaction holds more than one chunk, however large the blob. */
export class DatabaseBlobs implements BlobStore {
  constructor(
    private readonly database: Sql,
    private readonly tenant: string,
    readonly scratch: string,
  ) {}

  async put(bytes: Uint8Array): Promise<string> {
    const key = hash('sha256', bytes);
    await this.#store(key, bytes.length, async (start, length) => bytes.subarray(start, start + length));
    return key;
  }

  async putFile(path: string, key: string): Promise<void> {
    const file = await open(path);
    try {
      await this.#store(key, (await file.stat()).size, async (start, length) => {
        const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(length), 0, length, start);
        if (bytesRead < length) throw new Error(`${path} changed while it was being stored`);
        return buffer;
      });
    } finally {
      await file.close();
    }
    await rm(path);
  }

  async open(key: string): Promise<OpenBlob> {
    const find = sql`SELECT upload, size FROM blobs WHERE tenant = ${this.tenant} AND key = ${key}`;
    const [found] = isBlobKey(key) ? await this.database.all<{ upload: number; size: number }>(find) : [];
    if (!found) throw missing();
    const { upload, size } = found;
    return { size, read: (range = { start: 0, end: size }) => this.#read(upload, range) };
  }

  async refresh(key: string): Promise<boolean> {
    return (await this.database.run(this.#refreshing(key))).length > 0;
  }

  async keepOnly(inUse: (key: string) => boolean | Promise<boolean>, spareFrom?: number): Promise<void> {
    const { database } = this;
    const old = sql`tenant = ${this.tenant} AND stored_at < ${spareFrom ?? Number.MAX_SAFE_INTEGER}`;
    await database.run(sql`DELETE FROM blobs WHERE ${old} AND key IS NULL`);
    for (let after: string | undefined = ''; after !== undefined; ) {
      const page: { key: string }[] = await database.all(
        sql`SELECT key FROM blobs WHERE ${old} AND key > ${after} ORDER BY key LIMIT ${keysPerPage}`,
      );
      for (const { key } of page) {
        // The time is checked again, so that a put during the question spares the blob.
        if (!(await inUse(key))) await database.run(sql`DELETE FROM blobs WHERE ${old} AND key = ${key}`);
      }
      after = page.at(-1)?.key;
    }
    await sweepFolder(this.scratch, spareFrom);
  }

  #refreshing(key: string) {
    return sql`UPDATE blobs SET stored_at = ${Date.now()} WHERE tenant = ${this.tenant} AND key = ${key} RETURNING upload`;
  }

  async #store(key: string, size: number, read: ReadChunk): Promise<void> {
    const { database, tenant } = this;
    const refresh = () => this.#refreshing(key);
    if (await this.refresh(key)) return;
    const begin = function* (): Steps<number> {
      const [made] = yield* rows<{ upload: number }>(
        sql`INSERT INTO blobs (tenant, size, stored_at) VALUES (${tenant}, ${size}, ${Date.now()}) RETURNING upload`,
      );
      return made?.upload as number;
    };
    // Each of these waits for the disk: a crash of the database between two of them must not leave a hole.
    const upload = await database.transaction(begin);
    for (let start = 0; start < size; start += chunkBytes) {
      const bytes = await read(start, Math.min(chunkBytes, size - start));
      await database.run(sql`INSERT INTO blob_chunks VALUES (${upload}, ${start / chunkBytes}, ${bytes})`);
    }
    await database.transaction(function* () {
      yield lock(key);
      // Someone else may have stored the same bytes meanwhile.
      const done =
        (yield refresh()).length > 0
          ? yield sql`DELETE FROM blobs WHERE upload = ${upload} RETURNING 1`
          : yield sql`UPDATE blobs SET key = ${key}, stored_at = ${Date.now()} WHERE upload = ${upload} RETURNING 1`;
      if (done.length === 0) throw new Error('a blob was swept away while it was being stored');
    });
  }

  async *#read(upload: number, { start, end }: ByteRange): AsyncGenerator<Uint8Array> {
    for (let at = start; at < end; ) {
      const offset = at % chunkBytes;
      const length = Math.min(chunkBytes - offset, end - at);
      const [chunk] = await this.database.all<{ bytes: Buffer }>(sql`
        SELECT substr(bytes, ${offset + 1}::int, ${length}::int) AS bytes FROM blob_chunks
        WHERE upload = ${upload} AND position = ${(at - offset) / chunkBytes}`);
      if (!chunk) throw missing();
      yield chunk.bytes;
      at += length;
    }
  }
}

function missing(): Fault {
  return new Fault('blob', 'the document names a blob that is not in the database');
}
