import { randomBytes, randomUUID } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { CreateBucketCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { request } from 'undici';
import { expect, test } from 'vitest';
import { failedWith } from '../http/helpers.js';
import { describeWith } from '../support/servers.js';
import { reply, startStub } from '../support/stub.js';
import { fetchEach, runSteps, sha256 } from './helpers.js';

describeWith('s3', 'fetch from S3', (endpoint) => {
  const credentials = { accessKeyId: 'test', secretAccessKey: 'test' };
  const s3 = { endpoint, ...credentials };

  async function createBucket(objects) {
    const client = new S3Client({ endpoint, credentials, region: 'us-east-1', forcePathStyle: true });
    const Bucket = `test-${randomUUID()}`;
    await client.send(new CreateBucketCommand({ Bucket }));
    const put = (Key, Body) => client.send(new PutObjectCommand({ Bucket, Key, Body }));
    for (const [key, body] of Object.entries(objects)) await put(key, body);
    return { url: `s3://${Bucket}`, put };
  }

  test('a document reaches only what is allowed', async () => {
    const { url } = await createBucket({ 'open/50% é+.csv.gz': gzipSync('a,b\n'), 'opener/b': 'closed' });
    const urls = ['open/50% é+.csv.gz', 'open/none', 'opener/b', 'open/../opener/b'].map((key) => `${url}/${key}`);
    expect((await fetchEach(urls.slice(0, 1), {}, { s3 })).results).toMatchObject([failedWith('address')]);
    expect((await fetchEach(urls, {}, { s3, allow: [`${url}/open`] })).results).toMatchObject([
      { $blob: sha256('a,b\n'), name: '50% é+.csv', mediaType: 'text/csv' },
      ...['s3.NoSuchKey', 'address', 'request'].map((code) => failedWith(code)),
    ]);
  });

  test("the operator's pipeline may name a bucket, and a restricted one may not", async () => {
    const { url } = await createBucket({ 'in/a/b c': 'content' });
    const fetchWith = async (options) =>
      (await runSteps({ fetch: { url: `${url}/in/\${doc.key}` } }, { documents: [{ key: 'a/b c' }] }, options)).results;
    expect(await fetchWith({ s3 })).toMatchObject([{ $blob: sha256('content') }]);
    expect(await fetchWith({ s3, restricted: true })).toMatchObject([failedWith('address')]);
    expect(await fetchWith({ s3, restricted: true, allow: [url] })).toMatchObject([{ size: 7 }]);
  });

  test.each([
    [403, 'RequestTimeTooSkewed'],
    [400, 'ExpiredToken'],
  ])('%i %s does not fail the document', async (status, code) => {
    const { url } = await createBucket({ a: 'content' });
    const relay = await startStub(async (call, stub) => {
      if (stub.calls.length === 1) return reply(status, `<Error><Code>${code}</Code></Error>`);
      return reply(200, await (await request(endpoint + call.url, { headers: call.headers })).body.text());
    });
    const options = { s3: { ...s3, endpoint: relay.url } };
    const { results } = await runSteps({ fetch: { url: `${url}/a` } }, { documents: [{}] }, options);
    expect(results).toMatchObject([{ $blob: sha256('content') }]);
  });

  test.each([
    ['goes on', false, [false, true]],
    ['starts over if the object changed', true, [false, true, false]],
  ])('a download that stalls %s', async (_title, changes, ranged) => {
    const [first, second] = [0, 1].map(() => Buffer.concat([Buffer.alloc(8), randomBytes(3e5)]));
    const { url, put } = await createBucket({ big: first });
    const relay = await startStub(async (call, stub) => {
      const { statusCode, headers, body } = await request(endpoint + call.url, { headers: call.headers });
      const bytes = Buffer.from(await body.arrayBuffer());
      const stalls = stub.calls.length === 1;
      if (stalls && changes) await put('big', second);
      call.response.writeHead(statusCode, headers);
      if (stalls) call.response.write(bytes.subarray(0, 1e5));
      else call.response.end(bytes);
    });
    const step = { fetch: { url: `${url}/big`, stall: '5s' } };
    const { results } = await runSteps(step, { documents: [{}] }, { s3: { ...s3, endpoint: relay.url } });
    expect(results).toMatchObject([{ $blob: sha256(changes ? second : first) }]);
    expect(relay.calls.map(({ headers }) => 'range' in headers)).toEqual(ranged);
  });
});
