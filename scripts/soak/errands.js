// An errand is what one client does from start to end. It throws if a result is wrong.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { wrongsOf } from '../chaos/parts.js';

/** The submission of a job that stays open through the whole run, so that its end clears up after nobody. */
export const standing = { path: '/v1/pipelines/approval/jobs', headers: { 'idempotency-key': 'standing' } };

/** Each is given the `Visit` through which it acts, and its number. */
export const errands = {
  async steps(visit, n) {
    const job = await visit.ended(await visit.submit('chaos', { n }));
    for await (const what of wrongsOf(visit.world.parts, job, n)) assert.fail(what);
  },

  async signal(visit, n) {
    const id = await visit.submit('approval', { n });
    // Half of them have left memory by then.
    await visit.hangUp('GET', `/v1/jobs/${id}?wait=1h`, { afterMs: visit.world.random() * 10_000 });
    if (n % 2 === 0) for (const order of ['pause', 'resume']) await visit.order(id, order);
    await visit.order(id, 'signals/approved', n);
    assert.deepEqual((await visit.ended(id)).document, { n, approval: n, double: 2 * n });
  },

  async blob(visit, n) {
    const bytes = createHash('shake256', { outputLength: 20_000 }).update(`${n}`).digest();
    const file = JSON.parse(await visit.send('POST', '/v1/blobs', bytes));
    const text = `Passage of document ${n}.\n\n`.repeat(300);
    const { document } = await visit.ended(await visit.submit('file', { file, text }));
    assert.deepEqual([document.text, document.passages], [text, 300]);
    assert.ok(bytes.reverse().equals(await visit.send('GET', `/v1/blobs/${document.mirrored.$blob}`)), 'other bytes');
  },

  async cache(visit, n) {
    // Keys come again for a while, and then never.
    const key = Math.floor(n / 40);
    const { document } = await visit.ended(await visit.submit('lookup', { key }));
    assert.deepEqual(document, { key, lasting: key ** 2, brief: (key + 1) ** 2 });
  },

  async cancel(visit, n) {
    const id = await visit.submit('endless', { n });
    await sleep(visit.world.random() * 3000);
    await visit.order(id, 'cancel');
    assert.equal((await visit.ended(id)).status, 'cancelled');
  },

  async failure(visit, n) {
    const id = await visit.submit('refused', { n });
    await visit.ended(id);
    await visit.order(id, 'retry');
    const { status, error } = await visit.ended(id);
    assert.equal(status, 'failed');
    assert.match(JSON.stringify(error), new RegExp(`refused\\W+${n}\\b`));
  },

  async callback(visit, n) {
    const id = await visit.submit('later', { n });
    if (n % 3 === 0) await sleep(500).then(() => visit.order(id, 'cancel'));
    const { status, document } = await visit.ended(id);
    if (status !== 'cancelled' || n % 3 !== 0) assert.deepEqual(document, { n, later: { n } });
  },

  async batch(visit, n) {
    const lines = [`{"key": ${n}}`, 'no document', `{"key": ${n + 1}}`].join('\n');
    const { id } = JSON.parse(await visit.send('POST', '/v1/pipelines/lookup/batches', lines, visit.headers));
    await visit.hangUp('GET', `/v1/batches/${id}/output`, { afterMs: 5 });
    const output = `${await visit.send('GET', `/v1/batches/${id}/output`)}`.trim().split('\n');
    const squares = output.map((line) => JSON.parse(line).outputs?.[0]?.lasting);
    assert.deepEqual(squares, [n ** 2, undefined, (n + 1) ** 2]);
  },

  /** Clients that go away in the middle of each kind of long request. */
  async 'hang-up'(visit, n) {
    const afterMs = visit.world.random() * 3000;
    const cutShort = (text) => new ReadableStream({ start: (stream) => stream.enqueue(Buffer.from(text)) });
    await Promise.all([
      visit.hangUp('GET', '/v1/events?children=true', { afterMs }),
      visit.hangUp('POST', `/v1/queues/empty-${n}/claim`, { afterMs, body: '{"wait": "5m"}' }),
      visit.hangUp('POST', '/v1/blobs', { afterMs, body: cutShort(`${n}`.repeat(10_000)) }),
      visit.hangUp('POST', '/v1/pipelines/probe/batches', { afterMs, body: cutShort('{}\n{}\n{"cut') }),
      visit.hangUp('POST', `${standing.path}?wait=1h`, { afterMs, body: '{}', headers: standing.headers }),
      visit.hangUp('GET', `/v1/jobs/${visit.world.standingJob}?wait=1h`, { afterMs }),
    ]);
  },

  /** What an operator's console and monitoring ask, and a subscription that comes and goes. */
  async operator({ world, send }, n) {
    for (const path of ['/metrics', '/v1/queues', '/v1/strays', `/v1/jobs?label=n:${n - 1}`]) await send('GET', path);
    if (world.random() > 0.2) return;
    // Sent once, as a repeat would leave a second one behind.
    const subscription = { url: `${world.listeners.nobody.url}/${n}`, events: ['job.*'] };
    await world.nodes[0].call('POST', '/v1/webhooks', subscription).catch(() => {});
    await sleep(2000);
    for (const { id, url } of (await world.call('GET', '/v1/webhooks')).webhooks) {
      if (url !== subscription.url) continue;
      await send('DELETE', `/v1/webhooks/${id}`).catch((error) => assert.equal(error.status, 404));
    }
  },
};

/** A round of errands. Its length is prime, so that each kind meets every remainder of its number. */
export const round = [...Object.keys(errands), ...Array(7).fill('steps'), 'cache', 'signal'];
