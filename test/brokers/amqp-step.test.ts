import { connect } from 'amqplib';
import { expect, test } from 'vitest';
import { startRelay } from '../cluster/relay.js';
import { createProject } from '../support/project.js';
import { startServer } from '../support/serve.js';
import { describeWith } from '../support/servers.js';
import { amqpService, closedAfter, configured, freshName, numbers, straysOf, until } from './support.js';

describeWith('rabbitmq', 'the amqp step', (url) => {
  const files = configured({ amqp: { url } });
  const asking = (queue, reply, more = {}) => ({
    steps: [{ id: 'ask', amqp: { queue, reply }, into: 'answer', ...more }],
  });

  test('matches by correlationId or a field, through a crash, and keeps the rest as strays', async () => {
    const [requests, replies, server] = [freshName(), freshName(), await startServer(files)];
    await server.register('byId', asking(requests, { queue: replies }));
    await server.register('byField', asking(requests, { queue: replies, match: { field: 'of.n', value: '${doc.n}' } }));
    const seen = await amqpService(url, requests);
    const jobs = await Promise.all(numbers(10).map((n) => server.submit(n % 2 ? 'byId' : 'byField', { n })));
    await until(() => expect(seen).toHaveLength(10));
    expect(seen[0]).toMatchObject({ replyTo: replies, contentType: 'application/json', deliveryMode: 2 });
    await server.kill();
    await seen[0].reply('not JSON');
    for (const { reply, body } of seen.toReversed()) await reply({ of: JSON.parse(body) });
    await server.start();
    for (const [n, { id }] of jobs.entries())
      expect((await server.ended(id)).document.answer).toEqual({ of: { n: `${n}` } });
    await seen[1].reply({ again: true });
    await until(async () =>
      expect((await straysOf(server)).map(({ text }) => text)).toEqual(['not JSON', '{"again":true}']),
    );
  });

  test('routes through an exchange by key, matches by a header of its own, and fails a key that leads nowhere', async () => {
    const [exchange, requests, replies, server] = [freshName(), freshName(), freshName(), await startServer(files)];
    const channel = await closedAfter(await connect(url)).createChannel();
    const seen = await amqpService(url, requests, ({ headers, replyTo, body }) => {
      channel.sendToQueue(replyTo, body, { headers: { 'x-request': headers['x-request'] } });
    });
    await channel.assertExchange(exchange, 'direct', { autoDelete: true });
    await channel.bindQueue(requests, exchange, 'ocr');
    const amqp = { exchange, key: '${doc.to}', reply: { queue: replies, match: { header: 'x-request' } } };
    await server.register('p', { steps: [{ id: 'ask', amqp, into: 'answer', retry: { attempts: 1 } }] });
    const [lost, routed] = [await server.submit('p', { to: 'nowhere' }), await server.submit('p', { to: 'ocr' })];
    expect((await server.ended(routed.id)).document.answer).toEqual({ to: 'ocr' });
    expect((await server.ended(lost.id)).error.code).toBe('broker.unroutable');
    expect(seen).toMatchObject([{ exchange, routingKey: 'ocr' }]);
  });

  test('spares attempts while its queue is missing', async () => {
    const [requests, server] = [freshName(), await startServer(files)];
    await server.register('p', asking(requests, { queue: freshName() }, { retry: { attempts: 1 } }));
    const { id } = await server.submit('p');
    await until(() => expect(server.running.stderr).toContain(`no queue is named ${requests}`));
    await amqpService(url, requests, ({ reply }) => reply(1));
    expect(await server.ended(id)).toMatchObject({ status: 'completed', tasks: [{ attempt: 1 }] });
  });

  test('holds no reply to be late while the broker is out of reach', async () => {
    const [relay, requests] = [await startRelay(url), freshName()];
    const server = await startServer(configured({ amqp: { url: relay.url } }));
    await server.register('p', asking(requests, { queue: freshName(), timeout: '6s' }, { retry: { attempts: 1 } }));
    await server.register('longer', { steps: [{ id: 'wait', wait: { for: '7s' } }] });
    await server.register('tell', asking(requests));
    const seen = await amqpService(url, requests);
    const { id } = await server.submit('p');
    await until(() => expect(seen).toHaveLength(1));
    // Confirmations come in order, so the request's time is running after this.
    await server.submit('tell', {}, '?wait=60s');
    relay.down = true;
    relay.cut();
    await seen[0].reply(1);
    await server.submit('longer', {}, '?wait=60s');
    relay.down = false;
    expect(await server.ended(id)).toMatchObject({ status: 'completed', document: { answer: 1 } });
  });

  test('publishes from a run, and refuses headers that route', async () => {
    const queue = freshName();
    const seen = await amqpService(url, queue);
    const step = (more) => ({ steps: [{ id: 'tell', amqp: { queue, ...more } }] });
    const project = createProject({
      ...files,
      'pipeline.yaml': step({}),
      'docs.jsonl': [{ n: 1 }],
      'cc.yaml': step({ headers: { CC: 'x' } }),
    });
    expect((await project.run()).code).toBe(0);
    await until(() => expect(seen.map(({ body }) => String(body))).toEqual(['{"n":1}']));
    expect(await project.millrace(['check', 'cc.yaml'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('use an exchange'),
    });
  });
});
