import { expect, test } from 'vitest';
import { startServer } from '../support/serve.js';
import { describeWith } from '../support/servers.js';
import { configured, kafkaAt, numbers, until } from './support.js';

describeWith('kafka', 'events on a topic', (address) => {
  test('tells of each job in order and under its id, and loses nothing in a crash', async () => {
    const kafka = kafkaAt(address);
    const topic = await kafka.topic({ partitions: 3 });
    const server = await startServer(
      configured({ kafka: { brokers: [address], events: [{ topic, events: ['job.*'] }] } }),
    );
    await server.register('p', { steps: [{ id: 'rest', wait: { for: '10ms' } }] });
    const jobs = await Promise.all(numbers(50).map((n) => server.submit('p', { n })));
    await server.kill();
    await server.start();
    const { records } = kafka.read(topic, { batchesInFlight: 1 });
    const typesOf = ({ id }) => [
      ...new Set(records.filter(({ key }) => `${key}` === id).map(({ value }) => JSON.parse(value).type)),
    ];
    await until(() => expect(jobs.map(typesOf)).toEqual(jobs.map(() => ['job.running', 'job.completed'])));
    const { key, value, headers } = records.at(-1);
    expect(JSON.parse(value)).toMatchObject({ type: `${headers.get('millrace-event')}`, data: { id: `${key}` } });
  });
});
