import { inspect } from 'node:util';
import { alterPartitionReassignmentsV0, Connection, listPartitionReassignmentsV0 } from '@platformatic/kafka';
import { expect, onTestFinished, test } from 'vitest';
import { killServer, startServer as startBroker, stopAtExit, stopServer } from '../../scripts/services/servers.js';
import { KafkaProducer } from '../../src/brokers/kafka/producer.js';
import { startServer } from '../support/serve.js';
import { describeWithOwn } from '../support/servers.js';
import { closedAfter, configured, freshName, kafkaAt, kafkaService, numbers, until } from './support.js';

describeWithOwn('kafka', 'a guarded or failing Kafka', (server) => {
  const login = (mechanism, password = server.details.password) => ({
    mechanism,
    username: server.details.username,
    password,
  });

  test.each([
    ['tls', ({ cert, key }) => ({ tls: { ca: cert, cert, key } })],
    ['sasl', () => ({ sasl: login('plain') })],
    ['sasl', () => ({ sasl: login('scram-sha-256') })],
    ['secure', ({ cert }) => ({ tls: { ca: cert }, sasl: login('scram-sha-512') })],
  ])('works through the %s listener', async (listener, settings) => {
    const kafka = kafkaAt(server.details[listener], settings(server.details));
    const topic = freshName();
    await kafka.publish(topic, ['a']);
    const reader = kafka.read(topic);
    await until(() => expect(reader.values()).toEqual(['a']));
  });

  test.each([
    ['a wrong password', 'sasl', () => ({ sasl: login('plain', 'not-the-password') })],
    ['a wrong SCRAM password', 'sasl', () => ({ sasl: login('scram-sha-256', 'not-the-password') })],
    ['an unknown authority', 'secure', () => ({ tls: true, sasl: login('plain', 'not-the-password') })],
  ])('is final about %s, and keeps the password to itself', async (_, listener, settings) => {
    const kafka = kafkaAt(server.details[listener], settings());
    for (const attempt of [kafka.publish('any', ['a']), kafka.read('any').ready].map((done) => done.catch((e) => e))) {
      expect(await attempt).toMatchObject({ code: 'denied', passing: false });
      expect(inspect(await attempt, { depth: null })).not.toContain('not-the-password');
    }
  });

  test("serves a step through the config's TLS and SASL, and spares its attempts in an outage", async () => {
    const kafka = kafkaAt(server.url);
    const [requests, replies] = await Promise.all([kafka.topic(), kafka.topic()]);
    const sasl = login('scram-sha-512', '${env.KAFKA_PASSWORD}');
    const files = configured({ kafka: { brokers: [server.details.secure], tls: { ca: 'ca.pem' }, sasl } });
    const millrace = await startServer(
      { ...files, 'ca.pem': server.details.cert },
      { env: { KAFKA_PASSWORD: server.details.password } },
    );
    const ask = {
      id: 'ask',
      kafka: { topic: requests, reply: { topic: replies } },
      retry: { attempts: 1 },
      into: 'answer',
    };
    await millrace.register('p', { steps: [ask] });
    kafkaService(kafka, requests, replies, ({ body }, reply) => reply(body.n));
    expect((await millrace.submit('p', { n: 1 }, '?wait=60s')).document.answer).toBe(1);
    await server.kill();
    const jobs = await Promise.all(numbers(20).map((n) => millrace.submit('p', { n })));
    await until(() => expect(millrace.running.stderr).toContain(`kafka topic ${requests}`));
    await server.restart();
    for (const [n, { id }] of jobs.entries()) expect((await millrace.ended(id)).document.answer).toBe(n);
  }, 240_000);

  test('carries on after a crash, and loses nothing', async () => {
    const kafka = kafkaAt(server.url);
    const [topic, group] = [await kafka.topic({ partitions: 2 }), freshName()];
    const reader = kafka.read(topic, { group });
    await kafka.publish(topic, numbers(100));
    await until(() => expect(reader.records).toHaveLength(100));
    await server.kill();

    const impatient = closedAfter(new KafkaProducer(kafka.settings, { patienceMs: 0 }));
    await expect(impatient.publish({ topic, value: 'x' })).rejects.toMatchObject({
      code: 'unavailable',
      passing: true,
    });
    await kafka.read(topic).close();
    await Promise.all([kafka.publish(topic, numbers(100, 100)), server.restart()]);
    await impatient.publish({ topic, value: '200' });
    await until(() => expect(new Set(reader.values())).toEqual(new Set(numbers(201))));
    expect(reader.troubles.map(({ passing }) => passing)).toContain(true);
    expect(reader.troubles.filter(({ passing }) => !passing)).toEqual([]);
  }, 180_000);

  test('follows leaders and the coordinator to a second broker and back, though that was its only address', async () => {
    const first = kafkaAt(server.url);
    const [topic, group] = [await first.topic({ partitions: 2 }), freshName()];
    // So that the offsets' topic, too, begins on the first broker.
    await first.read(topic).ready;
    const second = await startBroker('kafka', { beside: server.details, onSpawn: stopAtExit });
    onTestFinished(() => stopServer(second));
    const kafka = kafkaAt(second.url);
    const reader = kafka.read(topic, { group });
    await reader.ready;
    let sent = 0;
    const exchange = async () => {
      sent += 10;
      await kafka.publish(topic, numbers(10, sent - 10));
    };
    const caughtUp = () =>
      until(async () => {
        expect(new Set(reader.values())).toEqual(new Set(numbers(sent)));
        expect((await first.committed(group)).reduce((sum, offset) => sum + offset)).toBeGreaterThanOrEqual(sent);
      });
    const connection = closedAfter(new Connection('test'));
    await connection.connect('127.0.0.1', Number(server.url.split(':')[1]));
    /** Moves one partition of the topic, and the group's, while messages flow. */
    const move = async (replicas) => {
      const moves = [topic, '__consumer_offsets'].map((name) => ({
        name,
        partitions: [{ partitionIndex: 0, replicas }],
      }));
      await alterPartitionReassignmentsV0.api.async(connection, 20_000, true, moves);
      await until(async () => {
        await exchange();
        expect((await listPartitionReassignmentsV0.api.async(connection, 20_000, null)).topics).toEqual([]);
      });
    };
    await move([2]);
    await exchange();
    await caughtUp();
    await move([2, 1]);
    const { topics } = await first.admin.metadata({ topics: [topic], forceUpdate: true });
    expect(topics.get(topic).partitions[0].leader).toBe(2);
    await killServer(second);
    await exchange();
    await caughtUp();
    expect(reader.troubles.filter(({ passing }) => !passing)).toEqual([]);
  }, 300_000);
});
