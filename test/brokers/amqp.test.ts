import { execFile } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { inspect, promisify } from 'node:util';
import { connect } from 'amqplib';
import { expect, test } from 'vitest';
import { consumeAmqp } from '../../src/brokers/amqp/consumer.js';
import { AmqpPublisher } from '../../src/brokers/amqp/publisher.js';
import { describeWith, describeWithOwn } from '../support/servers.js';
import { closedAfter, freshName, gate, numbers, until } from './support.js';

function amqpAt(url, tls = undefined) {
  const publisher = closedAfter(new AmqpPublisher({ url, tls }));
  const queue = freshName();
  return {
    publisher,
    queue,
    publish: (bodies) => Promise.all(bodies.map((body) => publisher.publish({ routingKey: queue, body }))),
    read(options = {}, handler = async (_delivery) => {}) {
      const [deliveries, troubles] = [[], []];
      const all = { queue, onTrouble: (error) => troubles.push(error), ...options };
      const subscription = consumeAmqp({ url, tls }, all, async (delivery) => {
        await handler(delivery);
        deliveries.push(delivery);
      });
      const bodies = () => deliveries.map(({ body }) => String(body));
      return { ...closedAfter(subscription), deliveries, troubles, bodies };
    },
  };
}

describeWith('rabbitmq', 'AMQP', (url) => {
  test('keeps bytes, headers and properties, and makes messages persistent', async () => {
    const { publisher, queue, read } = amqpAt(url);
    const reader = read({ declare: true });
    await reader.ready;
    const message = { routingKey: queue, body: Buffer.from([0, 255]), headers: { a: 'é', n: 2 }, correlationId: 'c' };
    await publisher.publish(message);
    await until(() => expect(reader.deliveries).toMatchObject([{ ...message, deliveryMode: 2, redelivered: false }]));
  });

  test('carries thousands of messages in order', async () => {
    const { publisher, queue, publish, read } = amqpAt(url);
    await publisher.ensureQueue(queue, { 'x-max-priority': 2 });
    await publish(numbers(3000));
    const reader = read({ declare: true });
    await until(() => expect(reader.deliveries).toHaveLength(3000));
    expect(reader.bodies()).toEqual(numbers(3000));
  });

  test.each([
    ['unroutable', true, { routingKey: 'no-such-queue', messageId: 'same' }],
    ['missing', true, { exchange: 'no-such-exchange' }],
    ['too-large', false, { body: Buffer.alloc(17 << 20) }],
    ['too-large', false, { routingKey: 'é'.repeat(128) }],
    ['too-large', false, { headers: { a: 'x'.repeat(70_000) } }],
    ['refused', false, { expiration: 'soon' }],
    ['refused', false, { priority: 'high' }],
  ])('fails only the message that is %s (%#)', async (code, passing, fault) => {
    const { publisher, queue, read } = amqpAt(url);
    await publisher.ensureQueue(queue);
    const results = await Promise.allSettled(
      numbers(5).map((body) =>
        publisher.publish({ routingKey: queue, body, messageId: 'same', ...(body === '2' && fault) }),
      ),
    );
    expect(results.map(({ reason }) => reason?.code)).toEqual([undefined, undefined, code, undefined, undefined]);
    expect(results[2].reason.passing).toBe(passing);
    const reader = read();
    await until(() => expect(new Set(reader.bodies())).toEqual(new Set(['0', '1', '3', '4'])));
  });

  test('takes a full queue for passing trouble', async () => {
    const { publisher, queue, publish } = amqpAt(url);
    await publisher.ensureQueue(queue, { 'x-max-length': 1, 'x-overflow': 'reject-publish' });
    await publish(['a']);
    await expect(publish(['b'])).rejects.toMatchObject({ passing: true });
  });

  test('keeps to the prefetch, and acknowledges only what was handled', async () => {
    const { publisher, queue, publish, read } = amqpAt(url);
    await publisher.ensureQueue(queue);
    await publish(numbers(10));
    const [slow, seen] = [gate(), []];
    const reader = read({ prefetch: 3 }, async ({ body }) => {
      seen.push(String(body));
      await slow.opened;
      if (String(body) === '1') throw new Error('disk full');
    });
    await until(() => expect(seen.length).toBeGreaterThan(2));
    await sleep(200);
    const closed = reader.close();
    slow.open();
    await closed;
    expect(seen).toEqual(numbers(3));
    const successor = read();
    await until(() => expect(successor.bodies().sort()).toEqual(['1', ...numbers(7, 3)]));
  });

  test('gives a message again to a handler that threw', async () => {
    const { publish, read } = amqpAt(url);
    let calls = 0;
    const reader = read({ declare: true }, () => ++calls < 2 && Promise.reject(new Error('disk full')));
    await reader.ready;
    await publish(['a']);
    await until(() => expect(reader.bodies()).toEqual(['a']));
    expect(reader.troubles).toMatchObject([{ code: 'handler', message: 'disk full' }]);
  });

  test('waits for a queue that is missing or deleted', async () => {
    const { publisher, queue, publish, read } = amqpAt(url);
    const channel = await closedAfter(await connect(url)).createChannel();
    const reader = read();
    await until(() => expect(reader.troubles[0]).toMatchObject({ code: 'missing' }));
    for (const body of ['a', 'b']) {
      await publisher.ensureQueue(queue);
      await publish([body]);
      await until(() => expect(reader.bodies()).toContain(body));
      await channel.deleteQueue(queue);
    }
  });

  test.each([{ password: 'not-the-password' }, { pathname: '/elsewhere' }])('is final about %o', async (wrong) => {
    const { publish, read } = amqpAt(Object.assign(new URL(url), wrong).href);
    for (const attempt of [publish(['a']), read().ready].map((done) => done.catch((error) => error))) {
      expect(await attempt).toMatchObject({ code: 'denied', passing: false });
      expect(inspect(await attempt, { depth: null })).not.toContain('not-the-password');
    }
  });
});

describeWithOwn('rabbitmq', 'a failing RabbitMQ', (server) => {
  const control = (code) => promisify(execFile)('rabbitmqctl', ['eval', code], server.options);

  test('works over TLS, and is final about an unknown authority or a missing certificate', async () => {
    const { secure, ca, cert, key } = server.details;
    const { publish, read } = amqpAt(secure, { ca, cert, key });
    const reader = read({ declare: true });
    await reader.ready;
    await publish(['a']);
    await until(() => expect(reader.bodies()).toEqual(['a']));
    for (const tls of [{ cert, key }, { ca }])
      await expect(amqpAt(secure, tls).publish(['a'])).rejects.toMatchObject({ code: 'denied' });
  });

  test('handles a message once though that takes longer than the consumer timeout', async () => {
    const { publish, read, queue } = amqpAt(server.url);
    const channel = await closedAfter(await connect(server.url)).createChannel();
    const reader = read({ declare: { 'x-consumer-timeout': 500 }, prefetch: 1 }, async ({ body }) => {
      if (String(body) === 'slow')
        await until(async () => expect(await channel.checkQueue(queue)).toMatchObject({ consumerCount: 0 }));
    });
    await reader.ready;
    await publish(['slow', 'next']);
    await until(() => expect(reader.bodies()).toContain('next'));
    expect(reader.bodies().filter((body) => body === 'slow')).toHaveLength(1);
  });

  test('takes a password beyond ASCII, and piles up no messages while the broker is short of memory', async () => {
    const { publisher, publish, read, queue } = amqpAt(
      Object.assign(new URL(server.url), { username: 'u', password: 'é@' }).href,
    );
    await control(`rabbit_auth_backend_internal:add_user(<<"u">>, <<195,169,64>>, <<"tests">>),
      rabbit_auth_backend_internal:set_permissions(<<"u">>, <<"/">>, <<".*">>, <<".*">>, <<".*">>, <<"tests">>),
      rabbit_alarm:set_alarm({{resource_limit, memory, node()}, []}).`);
    await publisher.ensureQueue(queue);
    const [sent, refusals] = [[], []];
    await until(() => {
      sent.push(publish([String(sent.length)]).catch((error) => void refusals.push(error)));
      expect(refusals[0]).toMatchObject({ passing: true, message: expect.stringContaining('low on memory') });
    });
    await publisher.ensureQueue(freshName());
    await control('rabbit_alarm:clear_alarm({resource_limit, memory, node()}).');
    await Promise.all(sent);
    await until(() => publish(['last']));
    const reader = read();
    await until(() => expect(reader.bodies()).toContain('last'));
    const refused = refusals.filter(({ message }) => message.includes('low on memory'));
    expect(reader.bodies()).toEqual([...numbers(sent.length - refused.length), 'last']);
  });

  test('carries on after a crash, and loses nothing', async () => {
    const { publish, read } = amqpAt(server.url);
    const slow = gate();
    const reader = read({ declare: true, prefetch: 5 }, () => slow.opened);
    await reader.ready;
    await publish(numbers(20));
    await server.kill();
    slow.open();
    await expect(publish(['x'])).rejects.toMatchObject({ code: 'unavailable', passing: true });
    await server.restart();
    await publish(['20']);
    await until(() => expect(new Set(reader.bodies())).toEqual(new Set(numbers(21))));
  }, 180_000);
});
