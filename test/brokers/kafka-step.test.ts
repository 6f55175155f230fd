import { expect, test } from 'vitest';
import { createProject } from '../support/project.js';
import { startServer } from '../support/serve.js';
import { describeWith } from '../support/servers.js';
import { configured, freshName, kafkaAt, kafkaService, numbers, straysOf, until } from './support.js';

describeWith('kafka', 'the kafka step', (address) => {
  const files = configured({ kafka: { brokers: [address] } });

  async function setUp(reply = {}, step = {}) {
    const kafka = kafkaAt(address);
    const [requests, replies, server] = await Promise.all([
      kafka.topic(),
      kafka.topic({ partitions: 2 }),
      startServer(files),
    ]);
    const ask = { id: 'ask', kafka: { topic: requests, reply: { topic: replies, ...reply } }, into: 'answer' };
    const definition = { steps: [{ ...ask, retry: { attempts: 2, delay: '10ms' }, ...step }] };
    const serve = (answer) => kafkaService(kafka, requests, replies, answer);
    return { kafka, requests, replies, server, definition, serve };
  }

  test('gives each job its own reply, whatever their order, and keeps those that it cannot use', async () => {
    const { kafka, replies, server, definition, serve } = await setUp();
    await server.register('p', definition);
    const seen = serve();
    const jobs = await Promise.all(numbers(20).map((n) => server.submit('p', { n })));
    await until(() => expect(seen).toHaveLength(20));
    const token = seen[0].headers['correlation-id'];
    expect(seen[0].headers).toMatchObject({ 'reply-to': replies, 'content-type': 'application/json' });
    await seen[0].reply(Buffer.from([0xff, 0]));
    await seen[0].reply({}, { 'correlation-id': token.replace(/.$/, (last) => (last === '0' ? '1' : '0')) });
    await kafka.publish(replies, ['{}']);
    for (const { reply, body } of seen.toReversed()) await reply(`{"n":"${body.n}","long":12345678901234567890}`);
    for (const [n, { id }] of jobs.entries()) expect((await server.ended(id)).document.answer.n).toBe(`${n}`);
    expect((await server.call('GET', `/v1/jobs/${jobs[0].id}`)).text).toContain('"long":12345678901234567890');
    await seen[1].reply({ n: 'again' });
    await until(async () => expect(await straysOf(server)).toHaveLength(4));
    expect((await straysOf(server)).map(({ reason }) => reason).sort()).toEqual([
      expect.stringContaining('not JSON'),
      expect.stringContaining('a duplicate, or late'),
      'no step awaits it',
      'no step awaits it',
    ]);
  });

  test('matches by a header of its own', async () => {
    const { server, definition, serve } = await setUp({ match: { header: 'X-Request' } });
    await server.register('p', definition);
    serve(async ({ headers }, reply) => {
      await reply('"in the usual header"', { 'correlation-id': headers['X-Request'] });
      await reply('"echoed"', { 'X-Request': headers['X-Request'] });
    });
    expect((await server.ended((await server.submit('p')).id)).document.answer).toBe('echoed');
    await until(async () => expect(await straysOf(server)).toMatchObject([{ text: '"in the usual header"' }]));
  });

  test('matches by a field, on a topic that another pipeline shares, and never takes a reply from before', async () => {
    const { kafka, replies, server, definition, requests, serve } = await setUp({ match: { field: 'id' } });
    await kafka.publish(replies, ['{"id":7,"from":"long ago"}']);
    await server.register('byField', definition);
    await server.register('byHeader', {
      steps: [{ id: 'ask', kafka: { topic: requests, reply: { topic: replies } }, into: 'answer' }],
    });
    serve(({ body }, reply) => reply({ id: body.id, from: body.from }));
    const sent = ['byField', 'byHeader'].map((from) => server.submit(from, { id: 7, from }, '?wait=60s'));
    expect((await Promise.all(sent)).map(({ document }) => document.answer.from)).toEqual(['byField', 'byHeader']);
    const unmatchable = await server.submit('byField', {}, '?wait=60s');
    expect(unmatchable.error.message).toContain("the request's id");
    expect(await straysOf(server)).toEqual([]);
  });

  test('reads progress and failures, and fences an attempt that has failed', async () => {
    const reading = {
      progressWhen: '${result.done < 1}',
      retryWhen: '${result.busy === true}',
      failWhen: '${result.bad === true}',
    };
    const { server, definition, serve } = await setUp({ lease: '10m', ...reading });
    await server.register('p', definition);
    const seen = serve();
    const { id } = await server.submit('p');
    await until(() => expect(seen).toHaveLength(1));
    await seen[0].reply({ done: 0.5 });
    await until(async () => expect((await server.job(id)).tasks[0].progress).toEqual({ done: 0.5 }));
    await seen[0].reply({ busy: true });
    await until(() => expect(seen).toHaveLength(2));
    await seen[0].reply({ late: true });
    await until(async () => expect(await straysOf(server)).toMatchObject([{ job: id }]));
    await seen[1].reply('no such language', { 'millrace-outcome': 'fail' });
    expect((await server.ended(id)).error).toMatchObject({
      code: 'reply.failed',
      message: expect.stringContaining('no such language'),
    });
  });

  test('asks again when the lease runs out', async () => {
    const { server, definition, serve } = await setUp({ lease: '200ms' });
    await server.register('p', definition);
    const seen = serve();
    expect((await server.submit('p', {}, '?wait=60s')).error.code).toBe('timeout.lease');
    await until(() => expect(new Set(seen.map(({ headers }) => headers['idempotency-key'])).size).toBe(2));
  });

  test('takes replies that came while it was dead, for a version that is no longer the newest', async () => {
    const { server, definition, serve } = await setUp();
    await server.register('p', definition);
    const seen = serve();
    const jobs = await Promise.all(numbers(10).map((n) => server.submit('p', { n })));
    await until(() => expect(seen).toHaveLength(10));
    await server.register('p', { steps: [{ id: 'other', set: 1 }] });
    await server.kill();
    await Promise.all(seen.map(({ reply, body }) => reply(body.n.padStart(2, '1'))));
    await server.start();
    for (const [n, { id }] of jobs.entries()) expect((await server.ended(id)).document.answer).toBe(10 + n);
  });

  test('publishes from a run, every time', async () => {
    const kafka = kafkaAt(address);
    const topic = await kafka.topic();
    const steps = [{ id: 'tell', kafka: { topic, key: '${doc.n}', value: '${doc.text}', headers: { n: '${doc.n}' } } }];
    const project = createProject({
      'p.json': JSON.stringify({ steps }),
      'in.jsonl': '{"n":1,"text":"né"}\n',
      'other.yaml': files['millrace.yaml'],
    });
    expect(await project.millrace(['check', 'p.json'])).toMatchObject({ code: 0 });
    expect(await project.millrace(['run', 'p.json', 'in.jsonl'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('no "kafka" section'),
    });
    for (const more of [[], ['--reuse']])
      expect(await project.millrace(['run', 'p.json', 'in.jsonl', '--config', 'other.yaml', ...more])).toMatchObject({
        code: 0,
      });
    const reader = kafka.read(topic);
    await until(() => expect(reader.values()).toEqual(['né', 'né']));
    expect([reader.records[0].key, reader.records[0].headers.get('n')].map(String)).toEqual(['1', '1']);
  });

  test('keeps tenants to their own topics and groups', async () => {
    const server = await startServer(files);
    const own = `tenants.acme.${freshName()}`;
    const put = (tenant, definition) =>
      server.call('PUT', '/v1/pipelines/p', { steps: [], ...definition }, { 'millrace-tenant': tenant });
    const step = (kafka) => ({ steps: [{ id: 's', kafka }] });
    for (const [tenant, definition] of [
      ['acme', step({ topic: 'orders' })],
      ['acme', step({ topic: own, reply: { topic: 'tenants.acme2.out' } })],
      ['acme', { source: { kafka: { topic: 'orders' } } }],
      ['acme', { source: { kafka: { topic: own, group: 'billing' } } }],
      ['default', step({ topic: own })],
    ]) {
      expect(await put(tenant, definition)).toMatchObject({
        status: 400,
        text: expect.stringMatching(/may only use|belongs to tenant/),
      });
    }
    expect((await put('acme', step({ topic: '${doc.to}' }))).status).toBeLessThan(300);
    const submit = (to) => server.ok('POST', '/v1/pipelines/p/jobs?wait=60s', { to }, { 'millrace-tenant': 'acme' });
    expect((await submit('orders')).error.message).toContain('may only use');
    expect((await submit(await kafkaAt(address).topic({ name: own }))).status).toBe('completed');
  });
});
