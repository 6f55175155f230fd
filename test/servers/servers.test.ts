import { CreateBucketCommand, GetObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { Upload } from '@aws-sdk/lib-storage';
import pg from 'pg';
import { expect, test } from 'vitest';
import { describeWithOwn } from '../support/servers.js';
import { freshDatabase } from '../support/servers-database.js';

async function query(url, text) {
  const client = new pg.Client(url);
  await client.connect();
  return client.query(text).finally(() => client.end());
}

describeWithOwn('postgres', 'the PostgreSQL for tests', (server) => {
  test('keeps its data and port through a crash, and its databases apart', async () => {
    const [first, second] = [await freshDatabase(server.url), await freshDatabase(server.url)];
    await query(first, 'CREATE TABLE kept AS SELECT 7 AS n');
    await server.kill();
    await expect(query(first, 'SELECT 1')).rejects.toThrow('ECONNREFUSED');
    await server.restart();
    expect((await query(first, 'TABLE kept')).rows).toEqual([{ n: 7 }]);
    await expect(query(second, 'TABLE kept')).rejects.toThrow('does not exist');
  });
});

describeWithOwn('s3', 'the S3 for tests', (server) => {
  test('takes an upload in parts, and keeps it through a crash', async () => {
    const credentials = { accessKeyId: 'millrace', secretAccessKey: 'millrace' };
    const client = new S3Client({ endpoint: server.url, region: 'us-east-1', forcePathStyle: true, credentials });
    const [place, Body] = [{ Bucket: 'kept', Key: 'a/b' }, Buffer.alloc(6 << 20, 'millrace')];
    await client.send(new CreateBucketCommand({ Bucket: place.Bucket }));
    await new Upload({ client, params: { ...place, Body } }).done();
    await server.restart();
    const stored = await client.send(new GetObjectCommand(place));
    expect(Body.equals(await stored.Body.transformToByteArray())).toBe(true);
  });
});
