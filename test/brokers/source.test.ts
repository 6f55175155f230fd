import { expect, test } from 'vitest';
import { startServer } from '../support/serve.js';
import { describeWith } from '../support/servers.js';
import { configured, freshName, jobsOf, kafkaAt, numbers, straysOf, until } from './support.js';

describeWith('kafka', 'a topic as a source', (address) => {
  const files = configured({ kafka: { brokers: [address] } });
  const documents = (count, from = 0) => numbers(count, from).map((n) => `{"n":${n}}`);
  const reading = (kafka, mark = 1) => ({ source: { kafka }, steps: [{ id: 'mark', set: mark, into: 'mark' }] });
  const completed = async (server) => (await jobsOf(server, 'p', '&status=completed')).total;

  test('makes one job of each record, through a crash and a rewound group, and keeps what it cannot read', async () => {
    const kafka = kafkaAt(address);
    const [topic, group, server] = [await kafka.topic(), freshName(), await startServer(files)];
    await kafka.publish(topic, [Buffer.from([0xc3, 0x28]), '[1]', '{"same":1}', '{"same":1}', ...documents(296)]);
    await server.register('p', reading({ topic, group }));
    await until(async () => expect((await jobsOf(server, 'p')).total).toBeGreaterThan(0));
    await server.kill();
    await kafka.publish(topic, documents(100, 296));
    await server.start();
    await until(async () => expect(await kafka.committed(group)).toEqual([400]));
    await until(async () => expect(await completed(server)).toBe(398));
    expect((await straysOf(server)).slice(0, 2)).toMatchObject([
      { source: `topic ${topic} partition 0 offset 0`, reason: expect.stringContaining('not JSON') },
      { reason: 'a document is a JSON object, not a list' },
    ]);
    const again = freshName();
    await server.register('p', reading({ topic, group: again }));
    await until(async () => expect(await kafka.committed(again)).toEqual([400]));
    expect((await jobsOf(server, 'p')).total).toBe(398);
  });

  test('follows new versions, a topic that is made again, and a version that drops it', async () => {
    const kafka = kafkaAt(address);
    const [topic, group, server] = [await kafka.topic(), freshName(), await startServer(files)];
    await kafka.publish(topic, documents(1));
    await server.register('p', reading({ topic, group }));
    await until(async () => expect(await kafka.committed(group)).toEqual([1]));
    await server.register('p', reading({ topic, group }, 2));
    await kafka.admin.deleteTopics({ topics: [topic] });
    await until(() => kafka.topic({ name: topic }));
    await kafka.publish(topic, documents(3));
    await until(async () => expect(await completed(server)).toBe(4));
    expect((await jobsOf(server, 'p')).jobs.map(({ version }) => version).sort()).toEqual([1, 2, 2, 2]);
    await server.register('p', { steps: [{ id: 'mark', set: 3 }] });
    await kafka.publish(topic, documents(1));
    await until(async () =>
      expect((await kafka.admin.describeGroups({ groups: [group] })).get(group).members.size).toBe(0),
    );
    expect([await kafka.committed(group), (await jobsOf(server, 'p')).total]).toEqual([[3], 4]);
  });

  test('skips earlier records with "from: latest", but none of a topic that is made again', async () => {
    const kafka = kafkaAt(address);
    const [topic, group, server] = [await kafka.topic(), freshName(), await startServer(files)];
    await kafka.publish(topic, documents(2));
    await server.register('p', reading({ topic, group, from: 'latest' }));
    await until(async () => expect(await kafka.committed(group)).toEqual([2]));
    await kafka.publish(topic, documents(1));
    await until(async () => expect(await kafka.committed(group)).toEqual([3]));
    expect((await jobsOf(server, 'p')).total).toBe(1);
    await server.stop();
    await kafka.admin.deleteTopics({ topics: [topic] });
    await until(() => kafka.topic({ name: topic }));
    await kafka.publish(topic, documents(5));
    await server.start();
    await until(async () => expect(await completed(server)).toBe(6));
  });

  test('leaves records in the topic while the backlog is full', async () => {
    const kafka = kafkaAt(address);
    const [topic, group] = [await kafka.topic(), freshName()];
    const hold = `import { existsSync } from 'node:fs';
      export default async () => { while (!existsSync('open')) await new Promise((go) => setTimeout(go, 100)); return 1; };`;
    const project = {
      ...configured({ kafka: { brokers: [address] }, limits: { backlog: 500 } }),
      'hold.mjs': hold,
      'p.yaml': { source: { kafka: { topic, group } }, steps: [{ id: 'hold', function: './hold.mjs#default' }] },
    };
    const server = await startServer(project, { flags: ['--pipelines', '.'] });
    await kafka.publish(topic, documents(6000));
    await until(() => expect(server.running.stderr).toContain('limits.backlog'));
    expect((await jobsOf(server, 'p')).total).toBeLessThan(6000);
    server.project.write('open', '');
    await until(async () => expect(await completed(server)).toBe(6000));
    expect(await straysOf(server)).toEqual([]);
  });
});
