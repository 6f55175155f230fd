import { hash, randomBytes, randomUUID } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { CreateMultipartUploadCommand, ListMultipartUploadsCommand, ListObjectsV2Command } from '@aws-sdk/client-s3';
import { describe, expect, onTestFinished, test } from 'vitest';
import { putStream } from '../../src/store/blobs.js';
import { connectS3 } from '../../src/store/s3.js';
import { backUp } from '../../src/store/sqlite/backup.js';
import { startRelay } from '../cluster/relay.js';
import { createBucket, credentials } from '../support/bucket.js';
import { startServer } from '../support/serve.js';
import { describeWith } from '../support/servers.js';
import { usePostgres } from '../support/store.js';
import { openDatabase, scratchFolder } from './support.js';

const megabyte = 1024 * 1024;
const digestOf = (bytes) => hash('sha256', bytes);
const bytesOf = async (chunks) => {
  const all = [];
  for await (const chunk of chunks) all.push(chunk);
  return Buffer.concat(all);
};
const has = (blobs, key) =>
  blobs.open(key).then(
    () => true,
    (error) => (error.code === 'blob' ? false : Promise.reject(error)),
  );

async function open(settings = {}, folder = scratchFolder()) {
  const database = await openDatabase(folder, settings);
  onTestFinished(() => database.close());
  return { database, folder, blobs: await database.blobsOf('default') };
}

function contract(settings = async () => ({})) {
  test('gives back what was put, whole and by range, after a restart', async () => {
    const chosen = await settings();
    const first = await open(chosen);
    const bytes = randomBytes(2 * megabyte + 17);
    const keys = await Promise.all([bytes, bytes, Buffer.alloc(0)].map((each) => first.blobs.put(each)));
    expect(keys).toEqual([digestOf(bytes), digestOf(bytes), digestOf('')]);
    await first.database.close();
    const { blobs } = await open(chosen, first.folder);
    const blob = await blobs.open(keys[0]);
    expect([blob.size, digestOf(await bytesOf(blob.read()))]).toEqual([bytes.length, keys[0]]);
    for (const [start, end] of [
      [0, 1],
      [megabyte - 1, 2 * megabyte + 1],
      [megabyte, 2 * megabyte],
      [bytes.length - 1, bytes.length],
    ]) {
      expect(digestOf(await bytesOf(blob.read({ start, end })))).toBe(digestOf(bytes.subarray(start, end)));
    }
    expect(await bytesOf((await blobs.open(keys[2])).read())).toHaveLength(0);
  });

  test('takes a stream of several parts or of none, and keeps nothing of one that breaks', async () => {
    const { blobs } = await open(await settings());
    const piece = randomBytes(megabyte + 1);
    async function* pieces(count, error = undefined) {
      for (let index = 0; index < count; index++) yield piece;
      if (error) throw error;
    }
    for (const count of [17, 0]) {
      const { key, size } = await putStream(blobs, pieces(count));
      const bytes = await bytesOf((await blobs.open(key)).read());
      expect([bytes.length, size, digestOf(bytes)]).toEqual([count * piece.length, count * piece.length, key]);
    }
    await expect(putStream(blobs, pieces(1, new Error('cut')))).rejects.toThrow('cut');
    expect([await has(blobs, digestOf(piece)), readdirSync(blobs.scratch)]).toEqual([false, []]);
  });

  test("knows no other tenant's or store's blob, and no other text as a key", async () => {
    const chosen = await settings();
    const { database, blobs } = await open(chosen);
    const key = await blobs.put(Buffer.from('private'));
    for (const stranger of [await database.blobsOf('other'), (await open(chosen)).blobs]) {
      expect(await has(stranger, key)).toBe(false);
      await stranger.keepOnly(() => false);
    }
    for (const text of ['', `../${key}`, `${key}\0`, key.toUpperCase()]) expect(await has(blobs, text)).toBe(false);
    expect(await has(blobs, key)).toBe(true);
  });

  test('a sweep spares what is in use, what is young, and what is put again while it asks', async () => {
    const { blobs } = await open(await settings());
    const put = (text) => blobs.put(Buffer.from(text));
    const [unused, used, again, refreshed] = await Promise.all(['unused', 'used', 'again', 'refreshed'].map(put));
    // Past the coarsest clock of any store.
    await new Promise((resolve) => setTimeout(resolve, 1100));
    const spareFrom = Date.now() - 50;
    const young = await put('young');
    if (!(await blobs.refresh?.(refreshed))) await put('refreshed');
    await blobs.keepOnly(async (key) => (key === again && (await put('again')) && false) || key === used, spareFrom);
    const kept = await Promise.all([unused, used, again, young, refreshed].map((key) => has(blobs, key)));
    expect(kept).toEqual([false, true, true, true, true]);
    expect(await blobs.refresh?.(unused)).toBeFalsy();
  });
}

describe('blobs in the data folder', () => contract());

describeWith('postgres', 'blobs in PostgreSQL', (url) => {
  usePostgres(url);
  contract();
});

describeWith('s3', 'blobs in S3', (endpoint) => {
  const settings = async () => ({ bucket: { ...credentials, endpoint, bucket: await createBucket(endpoint) } });
  contract(settings);

  test('a sweep gives up the uploads that a crash left, and no others', async () => {
    const { bucket } = await settings();
    const { blobs } = await open({ bucket });
    const [client, Bucket] = [await connectS3(bucket, { maxAttempts: 3 }), bucket.bucket];
    const key = await blobs.put(Buffer.from('a'));
    const { Contents } = await client.send(new ListObjectsV2Command({ Bucket }));
    const own = Contents.find(({ Key }) => Key.endsWith(key)).Key;
    for (const Key of [own, 'foreign']) await client.send(new CreateMultipartUploadCommand({ Bucket, Key }));
    const uploads = async () =>
      (await client.send(new ListMultipartUploadsCommand({ Bucket }))).Uploads.map(({ Key }) => Key).sort();
    await blobs.keepOnly(() => true, Date.now());
    expect(await uploads()).toEqual([own, 'foreign'].sort());
    await blobs.keepOnly(() => true, Date.now() + 25 * 3_600_000);
    expect(await uploads()).toEqual(['foreign']);
  });

  test('a read that breaks off goes on, and sixty that are under way hold up no other', async () => {
    const relay = await startRelay(endpoint);
    const { bucket } = await settings();
    const { blobs } = await open({ bucket: { ...bucket, endpoint: relay.url } });
    const bytes = randomBytes(24 * megabyte);
    const blob = await blobs.open(await blobs.put(bytes));
    const reading = blob.read();
    const { value: first } = await reading.next();
    relay.cut();
    expect(digestOf(Buffer.concat([first, await bytesOf(reading)]))).toBe(digestOf(bytes));

    const readers = Array.from({ length: 60 }, () => blob.read({ start: 0, end: megabyte }));
    await Promise.all(readers.map((reader) => reader.next()));
    await Promise.all(readers.map((reader) => reader.return()));
  });

  test('those from before there was a bucket can still be read', async () => {
    const before = await open();
    const key = await before.blobs.put(Buffer.from('early'));
    await before.database.close();
    const { blobs } = await open(await settings(), before.folder);
    expect(`${await bytesOf((await blobs.open(key)).read())}`).toBe('early');
  });

  test("a copy of the store reads the original's blobs and deletes none", async () => {
    const bucket = await settings();
    const original = await open(bucket);
    const copied = join(scratchFolder(), 'copy');
    await backUp(original.folder, copied);
    const key = await original.blobs.put(Buffer.from('later'));
    const notices = [];
    const copy = await open({ ...bucket, onNotice: (notice) => notices.push(notice) }, copied);
    await copy.blobs.keepOnly(() => false);
    expect([(await copy.blobs.open(key)).size, notices]).toEqual([5, [expect.stringContaining('is a copy')]]);
    await original.blobs.keepOnly(() => false);
    await expect(copy.blobs.open(key)).rejects.toThrow('not in the bucket');
  });

  test('a server starts on its bucket with nothing but JSON in its log, and refuses one that is not there', async () => {
    const config = (bucket) => ({ blobs: { url: `s3://${bucket}/a/b`, endpoint, ...credentials } });
    const server = await startServer({ 'millrace.yaml': config(await createBucket(endpoint)) });
    const { stderr } = await server.stop();
    expect(stderr.split('\n').filter((line) => line && !line.startsWith('{'))).toEqual([]);
    server.project.write('millrace.yaml', config(`missing-${randomUUID()}`));
    expect(await server.project.millrace(['serve', '--port', '0'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('cannot use the bucket missing-'),
    });
  });
});
