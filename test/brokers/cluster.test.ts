import { expect, test } from 'vitest';
import { startServer } from '../support/serve.js';
import { describeWith } from '../support/servers.js';
import { freshDatabase } from '../support/servers-database.js';
import { amqpService, configured, freshName, jobsOf, kafkaAt, kafkaService, numbers, until } from './support.js';

describeWith(['postgres', 'kafka', 'rabbitmq'], 'brokers in a cluster', (postgres, address, url) => {
  const files = configured({ kafka: { brokers: [address] }, amqp: { url } });

  test('applies each reply once when a node is killed and another joins, though all come twice', async () => {
    const kafka = kafkaAt(address);
    const [source, requests, replies] = await Promise.all([3, 1, 3].map((partitions) => kafka.topic({ partitions })));
    const flags = ['--db', await freshDatabase(postgres)];
    const [first, queue] = [await startServer(files, { flags }), freshName()];
    const twice = (reply, n) => Promise.all([reply([n]), reply([n])]);
    await amqpService(url, queue, ({ reply, body }) => twice(reply, JSON.parse(body).n));
    const seen = kafkaService(kafka, requests, replies);
    await first.register('p', {
      source: { kafka: { topic: source } },
      steps: [
        { id: 'one', kafka: { topic: requests, reply: { topic: replies } } },
        { id: 'two', amqp: { queue, reply: { queue: freshName() } } },
        { id: 'check', set: '${[...steps.one, ...steps.two]}', expect: '${output.join() === [doc.n, doc.n].join()}' },
      ],
    });
    await kafka.publish(
      source,
      numbers(100).map((n) => `{"n":${n}}`),
    );
    await until(() => expect(seen).toHaveLength(100));
    const second = await startServer(files, { flags });
    const answer = (some) => Promise.all(some.toReversed().map(({ reply, body }) => twice(reply, body.n)));
    await answer(seen.slice(0, 50));
    await until(async () => expect((await jobsOf(second, 'p', '&status=completed')).total).toBeGreaterThan(0));
    await first.kill();
    await answer(seen.slice(50, 100));
    await until(async () => expect((await jobsOf(second, 'p', '&status=completed')).total).toBe(100));
    const { jobs, total } = await jobsOf(second, 'p');
    expect(total).toBe(100);
    for (const { id } of jobs)
      expect((await second.job(id)).tasks.filter(({ step }) => step !== 'check')).toHaveLength(2);
  }, 180_000);

  test('gives two stores on one reply topic their own replies', async () => {
    const kafka = kafkaAt(address);
    const [requests, replies, ...servers] = await Promise.all([
      kafka.topic(),
      kafka.topic(),
      startServer(files),
      startServer(files),
    ]);
    kafkaService(kafka, requests, replies, ({ body }, reply) => reply(body.n));
    const answers = servers.map(async (server, n) => {
      await server.register('p', {
        steps: [{ id: 'ask', kafka: { topic: requests, reply: { topic: replies } }, into: 'answer' }],
      });
      return (await server.ended((await server.submit('p', { n })).id)).document.answer;
    });
    expect(await Promise.all(answers)).toEqual([0, 1]);
  });
});
